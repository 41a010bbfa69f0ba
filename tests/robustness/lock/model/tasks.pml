/*
 * For the spin model checker: threads that take a lock for ever, in every way. Each task must be
 * alone inside, see the last one's work, and never be left waiting for good.
 *
 * CONTENDERS     how many threads take it; two by default
 * MOVES          a task may move to another thread inside an open hold, while its old one goes on
 * ONLY_CONTROL   ...with control verbs alone
 * NO_CONTROL     ...without any
 * NESTS          at any step, a signal handler may use another queue that the first thread owns
 * STALLS         the first thread may stop for good inside that other queue, and the second while it waits
 * ONE_AT_A_TIME  data-path calls never overlap, but a control verb may come at any time
 * FLAWED         checks flawed_lock.pml instead
 */

#ifndef CONTENDERS
#define CONTENDERS 2
#endif

#ifdef MOVES
#define THREADS (CONTENDERS + 1) /* one is always free to finish a task */
#else
#define THREADS CONTENDERS
#endif

#define WANTED 0
#define OTHER 1
#define LOCKS 2

#define NOBODY 0
#define MY_MARK (me + 1)

/* Addresses. */
#define DATA 0
#define MARK(mark) (mark)
#define OWNER(lock) (CONTENDERS + 1 + (lock))
#define OWN_WORD(lock) (OWNER(lock) + LOCKS)
#define WORDS_END(own_words) (OWN_WORD(0) + LOCKS * (own_words))

#ifdef FLAWED
#include "flawed_lock.pml"
#else
#include "lock.pml"
#endif

#define REGISTERS byte owner, other; bool held, in_section

/* The checker's own view, which no buffer delays. */
byte occupants;
bit true_data;
bool on_data_path, task_is_parked, in_handler, signals_blocked;

inline begin_work()
{
	d_step {
		occupants++;
		assert(occupants == 1 && load(DATA) == true_data);
		true_data = !true_data
	}
	store(DATA, true_data)
}

/* To keep a promise, the caller has to order the calls itself. */
inline begin_turn()
{
#if defined(ONE_AT_A_TIME) || defined(ONLY_CONTROL)
	d_step { !on_data_path -> on_data_path = true }
#else
	skip
#endif
}

inline end_turn()
{
#if defined(ONE_AT_A_TIME) || defined(ONLY_CONTROL)
	d_step { drained(me) -> on_data_path = false }
#else
	skip
#endif
}

inline finish_task()
{
	occupants--;
	close_hold(WANTED);
	end_turn()
}

inline resume_task()
{
	d_step { task_is_parked -> task_is_parked = false }
	finish_task()
}

inline contend()
{
	do
	:: begin_turn(); begin_call(WANTED); begin_work(); occupants--; end_call(WANTED); end_turn()
	:: begin_turn(); open_hold(WANTED); begin_work();
#ifdef MOVES
	   /* A scheduler's own lock orders a task's stores before its move. */
	   d_step { drained(me) -> task_is_parked = true; held = false }
	:: resume_task()
#else
	   finish_task()
#endif
#ifndef NO_CONTROL
	:: true -> seize(WANTED); begin_work(); occupants--;
	   if
	   :: held -> close_hold(WANTED)
	   :: else
	   fi
#endif
#ifdef STALLS
	:: d_step { me == 0 -> signals_blocked = true } begin_call(OTHER); break
#endif
	/* It may also stop, so that nobody can count on its return. */
	:: break
	od;
end_stopped:
	skip
}

proctype first_thread(byte me) provided (!in_handler)
{
	REGISTERS;
	contend()
}

proctype thread(byte me)
{
	REGISTERS;
	contend()
}

proctype finisher(byte me)
{
	bool held;
end:	do
	:: resume_task()
	od
}

/* It shares the first thread's mark and store buffer, and keeps that thread from running. */
proctype handler(byte me)
{
	REGISTERS;
end:	do
	:: d_step { !signals_blocked -> in_handler = true }
	   begin_call(OTHER);
	   end_call(OTHER);
	   in_handler = false
	od;
end_stopped:
	skip
}

init
{
	byte me;

	atomic {
		bias_at_start(OTHER, 1);
		run first_thread(0);
		for (me : 1 .. CONTENDERS - 1) {
			run thread(me)
		}
#ifdef MOVES
		run finisher(CONTENDERS);
#endif
#ifdef NESTS
		run handler(0)
#endif
	}
}
