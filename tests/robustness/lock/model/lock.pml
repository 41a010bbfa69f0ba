/*
 * mlx/base/lock.[ch]. Tickets only hold a waiter back from a compare-and-swap, and are left out.
 * So is when a bias has been earned: it may be granted at any time.
 */

#define HELD 1
#define BIASED 4
#define STATE(lock) OWN_WORD(lock)
#define ADDRESSES (WORDS_END(1))
#define bias_at_start(lock, mark) memory[OWNER(lock)] = mark; memory[STATE(lock)] = BIASED
/* A mark's word is its thread, which is 0 here, or the lock that it names. */
#define NAMING(lock) ((lock) + 1)

#include "memory.pml"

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

inline take_unbiased(lock)
{
	if
	:: d_step { drained(me) && memory[STATE(lock)] == 0 -> memory[STATE(lock)] = HELD }
	:: d_step {
		drained(me) && memory[OWNER(lock)] != NOBODY ->
		owner = memory[OWNER(lock)];
		memory[OWNER(lock)] = NOBODY
	   }
	   if
	   :: owner != MY_MARK -> membarrier()
	   :: else
	   fi;
	   d_step { load(MARK(owner)) != NAMING(lock) -> owner = NOBODY }
	   !(load(STATE(lock)) & HELD);
	   store(STATE(lock), HELD)
	fi;
	held = true
}

inline inherit_bias(lock)
{
	d_step {
		drained(me) ->
		memory[OWNER(lock)] = (memory[OWNER(lock)] != NOBODY -> MY_MARK : NOBODY)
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
		:: store(STATE(lock), BIASED | HELD); store(OWNER(lock), MY_MARK)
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
