/*
 * mlx/base/lock.[ch] for the spin model checker, on processors that buffer their stores: a store
 * waits in its thread's queue for any length of time, and until then only that thread sees it.
 * Threads take the lock for ever, in every way, and must be alone inside and see the last one's work.
 *
 * THREADS        how many there are
 * ONE_AT_A_TIME  data-path calls never overlap, but a control verb may seize the lock at any time
 * PLAINLY        sections start with lock_enter_plainly
 * NO_BARRIER     leaves out membarrier, which must break the lock
 */

#define BUFFER_DEPTH 4

/* Addresses. A thread's mark is its number plus one. */
#define OWNER 0
#define KEEPER 1
#define MUTEX 2
#define DATA 3
#define INSIDE(mark) (DATA + (mark))
#define ADDRESSES (INSIDE(THREADS) + 1)

#define NOBODY 0
#define MY_MARK (me + 1)
#define MINE(address) (me * ADDRESSES + (address))

byte memory[ADDRESSES];
chan buffer[THREADS] = [BUFFER_DEPTH] of { byte, byte };
byte buffered[THREADS * ADDRESSES], newest[THREADS * ADDRESSES];

/* The checker's own view, which no buffer delays. */
byte occupants;
bit true_data;
bool on_data_path;

#define load(address) (buffered[MINE(address)] -> newest[MINE(address)] : memory[address])

inline store(address, value)
{
	d_step {
		buffer[me] ! address, value;
		buffered[MINE(address)]++;
		newest[MINE(address)] = value
	}
}

proctype drain(byte me)
{
	byte address, value;
end:	do
	:: d_step {
		buffer[me] ? address, value;
		memory[address] = value;
		buffered[MINE(address)]--;
		newest[MINE(address)] = (buffered[MINE(address)] -> newest[MINE(address)] : 0);
		address = 0;
		value = 0
	}
	od
}

/* A locked instruction, like a fence, waits for this. */
#define drained(thread) (len(buffer[thread]) == 0)

inline barrier_on_every_core()
{
#ifndef NO_BARRIER
	for (other : 0 .. THREADS - 1) {
		drained(other)
	}
	other = 0
#else
	skip
#endif
}

inline use_data()
{
	d_step {
		occupants++;
		assert(occupants == 1 && load(DATA) == true_data);
		true_data = !true_data
	}
	store(DATA, true_data);
	occupants--
}

inline lock_enter()
{
	store(INSIDE(MY_MARK), true);
	entered = load(OWNER) == MY_MARK;
#ifndef PLAINLY
	entered = entered && load(KEEPER) == NOBODY;
#endif
	if
	:: entered
	:: else -> lock_leave()
	fi
}

inline lock_leave()
{
	store(INSIDE(MY_MARK), false)
}

inline lock_keep()
{
	store(KEEPER, MY_MARK);
	lock_leave()
}

inline take_mutex()
{
	d_step { drained(me) && !memory[MUTEX] -> memory[MUTEX] = true }
}

inline revoke_bias()
{
	d_step { drained(me) -> owner = memory[OWNER]; memory[OWNER] = NOBODY }
	barrier_on_every_core();
	d_step { !load(INSIDE(owner)) -> owner = NOBODY }
	load(KEEPER) == NOBODY
}

/* Whether the thread has earned the bias, and whether it may have one, is left open. */
inline lock_acquire_mutex()
{
	take_mutex();
	if
#ifdef ONE_AT_A_TIME
	:: load(OWNER) != NOBODY -> store(OWNER, NOBODY)
#else
	:: load(OWNER) != NOBODY -> revoke_bias()
#endif
	:: else
	fi;
	if
	:: store(OWNER, MY_MARK)
	:: true
	fi
}

inline seize_mutex()
{
	take_mutex();
	if
	:: load(OWNER) != NOBODY && load(OWNER) != MY_MARK -> revoke_bias()
	:: else
	fi
}

inline use_and_release()
{
	use_data();
	if
	:: load(KEEPER) != NOBODY -> store(KEEPER, NOBODY)
	:: else -> store(MUTEX, false)
	fi
}

inline data_path_call()
{
	lock_enter();
	if
	:: entered -> use_data(); lock_leave()
	:: entered -> lock_keep(); use_and_release()
	:: else -> lock_acquire_mutex(); use_and_release()
	fi
}

/* Where the next caller takes the bias without a word, the bias cannot shield a control verb. */
inline control_verb()
{
#ifndef ONE_AT_A_TIME
	lock_enter();
#endif
	if
	:: entered -> lock_keep()
	:: else -> seize_mutex()
	fi;
	use_and_release()
}

proctype thread(byte me)
{
	byte owner, other;
	bool entered;

	do
#ifdef ONE_AT_A_TIME
	/* To keep its promise, the caller has to order the calls itself. */
	:: d_step { !on_data_path -> on_data_path = true }
	   data_path_call();
	   d_step { drained(me) -> on_data_path = false; entered = false }
#else
	:: data_path_call(); entered = false
#endif
	:: control_verb(); entered = false
	/* It may also stop, so that nobody can count on its return. */
	:: break
	od
}

init
{
	byte me;

	atomic {
		for (me : 0 .. THREADS - 1) {
			run drain(me);
			run thread(me)
		}
	}
}
