/*
 * mlx/provider/base/lock.[ch]. Tickets only hold a waiter back from a compare-and-swap, and are left out.
 * So is when a bias has been earned: it may be granted at any time.
 */

#define HELD 1
#define BIASED 4
#define STATE(lock) OWN_WORD(lock)
#define REVOKED 8 /* beside the mark in the owner */
#define ADDRESSES (WORDS_END(1))
#define bias_at_start(lock, mark) memory[OWNER(lock)] = mark; memory[STATE(lock)] = BIASED
/* A mark's word is its thread, which is 0 here, or the lock that it names. */
#define NAMING(lock) ((lock) + 1)

#include "memory.pml"

byte waiters[LOCKS]; /* only locked instructions change it */

inline try_as_owner(lock)
{
	if
	:: load(OWNER(lock)) == MY_MARK ->
		if
		:: load(MARK(MY_MARK)) == 0 ->
			store(MARK(MY_MARK), NAMING(lock));
			held = load(OWNER(lock)) == MY_MARK;
			held = held && load(STATE(lock)) == BIASED;
			if
			:: held -> store(STATE(lock), BIASED | HELD)
			:: else
			fi;
			store(MARK(MY_MARK), 0)
		:: else
		fi
	:: else
	fi
}

inline end_bias(lock)
{
	if
	:: d_step {
		memory[OWNER(lock)] != NOBODY && !(memory[OWNER(lock)] & REVOKED) ->
		memory[OWNER(lock)] = memory[OWNER(lock)] | REVOKED
	   }
	:: d_step { memory[OWNER(lock)] & REVOKED -> owner = memory[OWNER(lock)] - REVOKED }
	   if
	   :: owner != MY_MARK -> membarrier()
	   :: else
	   fi;
	   d_step { load(MARK(owner)) != NAMING(lock) -> owner = NOBODY }
	   memory[OWNER(lock)] = NOBODY
	fi
}

/* A waiter has no store of its own in the buffer. */
inline wait_for(lock)
{
	d_step { drained(me) -> waiters[lock]++ }
	do
	:: end_bias(lock)
	:: d_step {
		!(memory[STATE(lock)] & HELD) && memory[OWNER(lock)] == NOBODY ->
		other = memory[STATE(lock)]
	   }
	   atomic {
		held = memory[STATE(lock)] == other;
		memory[STATE(lock)] = (held -> HELD : memory[STATE(lock)]);
		other = 0
	   }
	   if
	   :: held -> break
	   :: else
	   fi
#ifdef STALLS
	:: me == 1 -> goto end_stopped
#endif
	od;
	waiters[lock]--
}

inline take_unbiased(lock)
{
	atomic {
		drained(me) -> held = memory[STATE(lock)] == 0;
		memory[STATE(lock)] = (held -> HELD : memory[STATE(lock)])
	}
	if
	:: !held -> wait_for(lock)
	:: else
	fi
}

inline inherit_bias(lock)
{
	d_step {
		drained(me) ->
		memory[OWNER(lock)] = (!(memory[OWNER(lock)] & REVOKED) &&
				       memory[OWNER(lock)] != NOBODY -> MY_MARK : memory[OWNER(lock)])
	}
	try_as_owner(lock)
}

inline acquire(lock)
{
	try_as_owner(lock);
#ifdef ONE_AT_A_TIME
	if
	:: !held -> inherit_bias(lock)
	:: else
	fi;
#endif
	if
	:: !held ->
		take_unbiased(lock);
		if
		:: !waiters[lock] -> store(STATE(lock), BIASED | HELD); store(OWNER(lock), MY_MARK)
		:: true
		fi
	:: else
	fi
}

inline release(lock)
{
	held = false;
	if
	:: load(STATE(lock)) & BIASED -> store(STATE(lock), BIASED)
	:: else -> store(STATE(lock), 0)
	fi
}

inline seize(lock)
{
#ifndef ONE_AT_A_TIME
	try_as_owner(lock);
#endif
	if
	:: !held -> take_unbiased(lock)
	:: else
	fi
}

#define begin_call acquire
#define end_call release
#define open_hold acquire
#define close_hold release
