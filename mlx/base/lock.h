/*
 * A lock that costs its usual user no locked instruction.
 *
 * Most queues are used by one thread, so a lock is biased to one: its owner. The owner announces on
 * its own mark that it is inside, then checks that it still owns the lock. Any other thread takes
 * the lock's mutex, clears the owner, and has the kernel run a barrier on every core (membarrier).
 * After that either the owner sees the lock gone or its mark is visible, and the newcomer waits for
 * the mark to clear. A thread earns the bias by using the mutex for long enough on its own.
 *
 * There are two ways in. A section (lock_enter) is brief and never blocks; it also covers any other
 * lock that the thread owns. A hold (lock_acquire) may block, and may outlast the call.
 */
#pragma once

#include <stdalign.h>

#include "mlx/base/atomic.h"

/* Marks outlive their threads, and pass to new ones with whatever locks they own. */
struct thread_mark {
	alignas(CACHE_LINE) atomic_bool inside;
	atomic_bool claimed;
};

struct lock {
	struct thread_mark *_Atomic owner;
	struct thread_mark *_Atomic keeper; /* the owner, while it has a hold */

	/* One futex word, so that a thread about to sleep misses no change in either flag. */
	atomic_bool mutex;
	atomic_bool has_sleepers;
	uint16_t zero;

	bool one_at_a_time;	    /* the caller has promised that data-path calls never overlap */
	const void *_Atomic holder; /* of the mutex */
	const void *last_holder;
	_Atomic uint32_t streak; /* how often in a row that has been the same thread */
	uint32_t streak_to_own;
};

extern _Thread_local struct thread_mark *this_thread __attribute__((tls_model("initial-exec")));

/* Readies the process, once. Without it, or without membarrier, locks are plain mutexes. */
void lock_setup(void);
void lock_init(struct lock *lock, bool one_at_a_time);

void lock_acquire_mutex(struct lock *lock);
void lock_wake_sleeper(struct lock *lock);

/*
 * A hold for control verbs. It is safe even where the data path was promised to be alone, and it
 * earns no bias. Returns false, and needs no release, if this thread has a hold already.
 */
bool lock_seize(struct lock *lock);

/* Only meaningful inside a section, or under the mutex. */
INLINE bool lock_owned(const struct lock *lock, const struct thread_mark *mark)
{
	return acquire_if(&lock->owner, ==, mark);
}

INLINE void lock_leave(struct thread_mark *mark)
{
	atomic_store_explicit(&mark->inside, false, memory_order_release);
}

/*
 * Starts a section if this thread owns the lock. `mark` is this_thread. Only for a lock whose holds
 * all end within the call that began them.
 */
INLINE bool lock_enter_plainly(const struct lock *lock, struct thread_mark *mark)
{
	atomic_store_explicit(&mark->inside, true, memory_order_relaxed);
	/* The processor's half of this fence is the revoker's membarrier. */
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(lock_owned(lock, mark)))
		return true;
	lock_leave(mark);
	return false;
}

/* For any lock. An open hold keeps the owner out too: a runtime may have switched tasks on it. */
INLINE bool lock_enter(const struct lock *lock, struct thread_mark *mark)
{
	if (unlikely(!lock_enter_plainly(lock, mark)))
		return false;
	if (acquire_if(&lock->keeper, ==, NULL))
		return true;
	lock_leave(mark);
	return false;
}

/* Turns a section into a hold. */
INLINE void lock_keep(struct lock *lock, struct thread_mark *mark)
{
	atomic_store_explicit(&lock->keeper, mark, memory_order_relaxed);
	lock_leave(mark);
}

INLINE bool lock_acquire_if_owner(struct lock *lock)
{
	struct thread_mark *mark = this_thread;

	if (unlikely(!lock_enter(lock, mark)))
		return false;
	lock_keep(lock, mark);
	return true;
}

INLINE void lock_acquire(struct lock *lock)
{
	if (unlikely(!lock_acquire_if_owner(lock)))
		lock_acquire_mutex(lock);
}

/* During a hold: whether the owner began it, so that it is not on the mutex. */
INLINE bool lock_is_kept(const struct lock *lock)
{
	return acquire_if(&lock->keeper, !=, NULL);
}

INLINE void lock_release_kept(struct lock *lock)
{
	atomic_store_explicit(&lock->keeper, NULL, memory_order_release);
}

INLINE void lock_release(struct lock *lock)
{
	if (likely(lock_is_kept(lock))) {
		lock_release_kept(lock);
		return;
	}
	atomic_store_explicit(&lock->holder, NULL, memory_order_relaxed);
	atomic_store_explicit(&lock->mutex, false, memory_order_release);
	/* No fence, so this can miss a thread just going to sleep. Sleepers time out for that. */
	if (unlikely(atomic_load_explicit(&lock->has_sleepers, memory_order_relaxed)))
		lock_wake_sleeper(lock);
}
