/*
 * A spinlock whose usual user needs no locked instruction.
 *
 * One word, `state`, says whether the lock is held. Whoever has the lock releases it, on any
 * thread, with one store. A bias changes only how the word is taken: by its owner alone, with a
 * plain load and store, where anyone takes an unbiased lock by compare-and-swap. For those few
 * instructions the owner's mark names the lock.
 *
 * Another thread ends the bias by revoking `owner` and fencing every core. After that, either the
 * owner sees that it owns nothing, or the other sees the mark and waits for it. Any waiter can take
 * any of those steps, so one that is stopped or cancelled holds up nobody.
 *
 * tests/robustness/lock/model/lock.pml is a model of this, and must change with it.
 */
#pragma once

#include "mlx/provider/base/fence.h"
#include "mlx/provider/base/mark.h"

/* Bits of `state`. With none of them the lock is free, for anyone. */
#define LOCK_HELD 1U
#define LOCK_OPEN 2U
#define LOCK_BIASED 4U

enum hold {
	FOR_THIS_CALL = LOCK_HELD,
	UNTIL_CLOSED = LOCK_HELD | LOCK_OPEN, /* by a later call, as a batch or a poll is */
};

/* A call that does not wait touches only the first 24 bytes. */
struct lock {
	_Atomic uintptr_t *_Atomic owner; /* a mark's `word`, then its `revoked`, then `nobody` */
	_Atomic uint32_t state;
	_Atomic uint32_t eldest; /* the ticket of the waiter whose turn it is, or 0 */
	bool one_at_a_time;	 /* the caller has promised that data-path calls never overlap */

	/* Only the holder changes these. */
	_Atomic uint16_t streak; /* how often in a row one thread has taken it without a bias */
	uint32_t last_holder;	 /* tells threads apart well enough for that */

	_Atomic uint32_t tickets;
	_Atomic uint32_t waiters; /* that have met a bias; no other is granted meanwhile */
	_Atomic uint64_t unbiased_until;
};

extern INTERNAL _Atomic uintptr_t nobody;

void lock_init(struct lock *lock, bool one_at_a_time);

/* For a data-path call that lock_try_as_owner has turned away. */
void lock_acquire_unbiased(struct lock *lock, enum hold hold);
/*
 * The same for this call, but after so many looks it gives up. It does that only on seeing another
 * who has the lock or is trying for it. The call counts towards a bias if it `earns`.
 */
bool lock_try_unbiased(struct lock *lock, unsigned int most_looks, bool earns);
/* For this call, and for callers that no promise binds, such as control verbs. It earns no bias. */
void lock_seize(struct lock *lock);

INLINE bool lock_try_as_owner(struct lock *lock, enum hold hold)
{
	_Atomic uintptr_t *mark = atomic_load_explicit(&lock->owner, memory_order_relaxed);
	uintptr_t thread = this_thread();

	/* This also turns away a signal handler that has interrupted the lines below. */
	if (unlikely(!acquire_if(mark, ==, thread)))
		return false;
	atomic_store_explicit(mark, (uintptr_t)lock, memory_order_release);
	if (likely(fence_for_free() && acquire_if(&lock->owner, ==, mark) &&
		   acquire_if(&lock->state, ==, LOCK_BIASED))) {
		atomic_store_explicit(&lock->state, LOCK_BIASED | hold, memory_order_relaxed);
		atomic_store_explicit(mark, thread, memory_order_release);
		return true;
	}
	atomic_store_explicit(mark, thread, memory_order_release);
	return false;
}

INLINE void lock_acquire(struct lock *lock, enum hold hold)
{
	if (unlikely(!lock_try_as_owner(lock, hold)))
		lock_acquire_unbiased(lock, hold);
}

/* Nobody sleeps on a lock, so there is nobody to wake. */
INLINE void lock_release(struct lock *lock)
{
	keep_bits(&lock->state, LOCK_BIASED);
}

/* Without the lock, these are sure only of what happened before the call. */

INLINE bool lock_is_held(const struct lock *lock)
{
	return atomic_load_explicit(&lock->state, memory_order_acquire) & LOCK_HELD;
}

INLINE bool lock_is_open(const struct lock *lock)
{
	return atomic_load_explicit(&lock->state, memory_order_acquire) & LOCK_OPEN;
}

INLINE bool lock_is_biased(const struct lock *lock)
{
	return atomic_load_explicit(&lock->state, memory_order_relaxed) & LOCK_BIASED;
}
