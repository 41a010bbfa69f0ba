/*
 * For the spin model checker: a shared doorbell register, as mlx/hw/doorbell.[ch] has it. Each
 * thread posts to a queue of its own for as long as it likes. One at a time may ring, and when all
 * have stopped no doorbell may still be deferred.
 */

#define THREADS 3
#define TAKEN 0
#define ADDRESSES 1

#include "memory.pml"

/* Only locked instructions change these: a bit for each queue that is listed, or not yet rung. */
byte listed, unrung;
byte ringers, stopped;

inline try_register()
{
	d_step { drained(me) -> mine = !memory[TAKEN]; memory[TAKEN] = true }
}

inline ring()
{
	d_step { ringers++; assert(ringers == 1) }
	ringers--
}

inline give_back()
{
	store(TAKEN, false);
	mine = listed != 0
}

inline ring_deferred()
{
	do
	:: try_register();
	   if
	   :: mine ->
		d_step { drained(me) -> queues = listed; listed = 0 }
		ring();
		d_step { drained(me) -> unrung = unrung & ~queues; queues = 0 }
		give_back()
	   :: else
	   fi;
	   if
	   :: !mine -> break
	   :: else
	   fi
	od
}

inline post()
{
	try_register();
	if
	:: mine -> ring(); give_back()
	:: else ->
		d_step { drained(me) -> unrung = unrung | 1 << me; listed = listed | 1 << me }
		membarrier();
		mine = true
	fi;
	if
	:: mine -> ring_deferred()
	:: else
	fi
}

active [THREADS] proctype thread()
{
	byte me = _pid - THREADS, other, queues;
	bool mine;

	do
	:: !(unrung & 1 << me) -> post()
	:: break
	od;
	atomic { stopped++; assert(stopped < THREADS || !unrung) }
}
