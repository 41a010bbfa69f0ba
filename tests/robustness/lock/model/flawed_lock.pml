/*
 * A biased lock that is right for plain threads, and for nothing more. The model must say so.
 *
 * Its owner runs a whole call with a flag set on its mark, which names no lock and does not nest. A
 * hold that outlasts the call is the mutex, or for the owner a second word. A control verb takes
 * whatever hold its thread began for its own.
 */

#define MUTEX(lock) OWN_WORD(lock)
#define KEEPER(lock) (OWN_WORD(lock) + LOCKS)
#define ADDRESSES (WORDS_END(2))
#define bias_at_start(lock, mark) memory[OWNER(lock)] = mark

#include "memory.pml"

inline enter_section(lock)
{
	store(MARK(MY_MARK), true);
	in_section = load(OWNER(lock)) == MY_MARK;
	in_section = in_section && load(KEEPER(lock)) == NOBODY;
	if
	:: !in_section -> store(MARK(MY_MARK), false)
	:: else
	fi
}

inline leave_section()
{
	store(MARK(MY_MARK), false);
	in_section = false
}

inline take_mutex(lock)
{
	d_step { drained(me) && !memory[MUTEX(lock)] -> memory[MUTEX(lock)] = MY_MARK }
	if
	:: load(OWNER(lock)) != NOBODY ->
		d_step { drained(me) -> owner = memory[OWNER(lock)]; memory[OWNER(lock)] = NOBODY }
		membarrier();
		d_step { !load(MARK(owner)) -> owner = NOBODY }
		load(KEEPER(lock)) == NOBODY
	:: else
	fi
}

inline begin_call(lock)
{
	enter_section(lock);
	if
	:: !in_section ->
		take_mutex(lock);
		if
		:: store(OWNER(lock), MY_MARK)
		:: true
		fi
	:: else
	fi;
	held = true
}

inline close_hold(lock)
{
	held = false;
	if
	:: load(KEEPER(lock)) != NOBODY -> store(KEEPER(lock), NOBODY)
	:: else -> store(MUTEX(lock), NOBODY)
	fi
}

inline end_call(lock)
{
	if
	:: in_section -> held = false; leave_section()
	:: else -> close_hold(lock)
	fi
}

inline open_hold(lock)
{
	begin_call(lock);
	if
	:: in_section -> store(KEEPER(lock), MY_MARK); leave_section()
	:: else
	fi
}

inline seize(lock)
{
	if
	:: load(KEEPER(lock)) == MY_MARK || load(MUTEX(lock)) == MY_MARK
	:: else -> take_mutex(lock); held = true
	fi
}
