/* The ways into a lock other than its owner's: waiting in turn, earning the bias and ending it. */
#include "mlx/provider/base/lock.h"

#include <limits.h>

#include "mlx/provider/base/detectors.h"
#include "mlx/provider/base/wait.h"

/* So many locked instructions take a few times as long as ending a bias does. */
#define STREAK_TO_OWN 2048
/* Ending a bias interrupts every core, so the locks that lost one get it back one after another. */
#define TIME_BETWEEN_REGRANTS (5 * MILLISECOND)
#define LONGEST_UNBIASED SECOND

/*
 * Each change of hands moves the queue to another core's cache, which may take a microsecond.
 * So a waiter seldom looks at first, and lets a holder that keeps coming back make so many
 * calls. After those, or a few microseconds, it takes a ticket.
 */
#define CALLS_PER_TURN 32
#define PATIENT_LOOKS 3
#define FIRST_PAUSES 16
#define MORE_PAUSES_PER_LOOK 40

#define FOR_EVER UINT_MAX /* no count of looks is greater */

struct waiter {
	unsigned int looks;
	unsigned int looks_in_vain; /* in a row, at a lock that was free but another's turn */
	uint32_t ticket;	    /* odd, once it has one */
	unsigned int calls_seen;
	uint16_t streak; /* the lock's, at the last look */
	bool is_counted, has_fenced;
};

_Atomic uintptr_t nobody;

void lock_init(struct lock *lock, bool one_at_a_time)
{
	*lock = (struct lock){ .owner = &nobody, .one_at_a_time = one_at_a_time };
}

INLINE uint16_t streak_of(const struct lock *lock)
{
	return atomic_load_explicit(&lock->streak, memory_order_relaxed);
}

INLINE uint16_t set_streak(struct lock *lock, uint16_t streak)
{
	atomic_store_explicit(&lock->streak, streak, memory_order_relaxed);
	return streak;
}

static uint64_t time_of_next_regrant(void)
{
	static _Atomic uint64_t latest;
	uint64_t now = time_now();
	uint64_t time =
		smaller(larger(latest, now) + TIME_BETWEEN_REGRANTS, now + LONGEST_UNBIASED);

	latest = time;
	return time;
}

/*
 * Takes the next step towards a lock that has no owner. An owner that is busy with the lock soon
 * comes here itself, and needs no fence, so other waiters give it one look's time.
 */
static void end_bias(struct lock *lock, struct waiter *waiter)
{
	_Atomic uintptr_t *owner;
	struct mark *mark;
	bool foreign;

	if (!(lock->state & LOCK_BIASED))
		return;
	if (!waiter->is_counted)
		lock->waiters++;
	waiter->is_counted = true;
	owner = lock->owner;
	if (owner == &nobody)
		return;
	mark = mark_around(owner);
	foreign = mark->thread != this_thread();
	if (owner == &mark->word) {
		if (!atomic_compare_exchange_strong(&lock->owner, &owner, &mark->revoked))
			return;
		if (foreign)
			lock->unbiased_until = time_of_next_regrant();
	}
	if (foreign && waiter->ticket && !waiter->has_fenced) {
		fence_heavily();
		waiter->has_fenced = true;
	}
	if ((!foreign || waiter->has_fenced) && mark->word != (uintptr_t)lock)
		lock->owner = &nobody;
}

INLINE bool take_from(struct lock *lock, uint32_t state, enum hold hold)
{
	return atomic_compare_exchange_strong_explicit(&lock->state, &state, hold,
						       memory_order_acquire, memory_order_relaxed);
}

/* The state is read first: a lock that is free and biased had its owner before it was released. */
static bool take_if_free(struct lock *lock, const struct waiter *waiter, enum hold hold)
{
	uint32_t state = lock->state;

	if (state & LOCK_HELD || (state && (!waiter->is_counted || lock->owner != &nobody)) ||
	    !take_from(lock, state, hold))
		return false;
	/* A thread that was only in its own way gets the bias straight back. */
	if (state)
		set_streak(lock, STREAK_TO_OWN - 1);
	return true;
}

static bool holder_came_back(const struct lock *lock, struct waiter *waiter)
{
	uint16_t before = waiter->streak;

	waiter->streak = streak_of(lock);
	waiter->calls_seen += waiter->streak < before ? waiter->streak : waiter->streak - before;
	return waiter->streak != before;
}

static bool is_older(uint32_t ticket, uint32_t other)
{
	return (int32_t)(ticket - other) < 0;
}

/* Whether no older waiter has claimed the lock. One that lets it lie for a round loses its claim.
 */
static bool has_turn(struct lock *lock, struct waiter *waiter)
{
	uint32_t eldest = lock->eldest;

	if (!waiter->ticket)
		return !holder_came_back(lock, waiter) && !eldest;
	if (eldest == waiter->ticket)
		return true;
	waiter->looks_in_vain = lock_is_held(lock) ? 0 : waiter->looks_in_vain + 1;
	if (eldest && is_older(eldest, waiter->ticket) && waiter->looks_in_vain <= LOOKS_PER_ROUND)
		return false;
	waiter->looks_in_vain = 0;
	return atomic_compare_exchange_strong(&lock->eldest, &eldest, waiter->ticket);
}

static void wait_a_little(struct lock *lock, struct waiter *waiter)
{
	if (waiter->ticket)
		pause_after(waiter->looks);
	else if (waiter->looks < PATIENT_LOOKS && waiter->calls_seen < CALLS_PER_TURN &&
		 !(waiter->is_counted && waiter->looks > 0))
		spin(FIRST_PAUSES + waiter->looks * MORE_PAUSES_PER_LOOK);
	else
		waiter->ticket = atomic_fetch_add(&lock->tickets, 2) + 1;
	waiter->looks++;
}

/* Whether someone has the lock, or as its owner is about to. */
static bool is_taken(const struct lock *lock)
{
	const _Atomic uintptr_t *owner = lock->owner;

	return (owner != &nobody && mark_around(owner)->word == (uintptr_t)lock) ||
	       lock_is_held(lock);
}

static COLD bool wait_for(struct lock *lock, enum hold hold, unsigned int most_looks)
{
	struct waiter waiter = { .streak = streak_of(lock) };
	bool has_it;

	end_bias(lock, &waiter);
	do {
		wait_a_little(lock, &waiter);
		end_bias(lock, &waiter);
		has_it = has_turn(lock, &waiter) && take_if_free(lock, &waiter, hold);
	} while (!has_it && (waiter.looks <= most_looks || !is_taken(lock)));
	if (waiter.is_counted)
		lock->waiters--;
	if (waiter.ticket)
		atomic_compare_exchange_strong(&lock->eldest, &waiter.ticket, 0);
	return has_it;
}

INLINE bool take_unbiased(struct lock *lock, enum hold hold, unsigned int most_looks)
{
	uint32_t holder = (uint32_t)(this_thread() / CACHE_LINE);

	if (unlikely(!acquire_if(&lock->eldest, ==, 0) || !take_from(lock, 0, hold)) &&
	    !wait_for(lock, hold, most_looks))
		return false;
	if (unlikely(lock->last_holder != holder) && !lock->one_at_a_time) {
		lock->last_holder = holder;
		set_streak(lock, 0);
	}
	return true;
}

static OUT_OF_LINE void grant_bias(struct lock *lock, enum hold hold)
{
	struct mark *mark = has_membarrier && !lock->waiters ? mark_of_this_thread() : NULL;

	set_streak(lock, 0);
	if (!mark || (lock->unbiased_until && time_now() < lock->unbiased_until))
		return;
	atomic_store_explicit(&lock->state, LOCK_BIASED | hold, memory_order_relaxed);
	atomic_store_explicit(&lock->owner, &mark->word, memory_order_release);
}

INLINE void count_towards_bias(struct lock *lock, enum hold hold)
{
	if (unlikely(set_streak(lock, streak_of(lock) + 1) == STREAK_TO_OWN))
		grant_bias(lock, hold);
}

/* Where calls never overlap the last owner has left, and so its bias passes on with no fence. */
static OUT_OF_LINE bool inherit_bias(struct lock *lock, enum hold hold)
{
	_Atomic uintptr_t *owner = lock->owner;
	bool owned = owner != &nobody && owner == &mark_around(owner)->word;
	struct mark *mark = owned ? mark_of_this_thread() : NULL;

	return mark && atomic_compare_exchange_strong(&lock->owner, &owner, &mark->word) &&
	       lock_try_as_owner(lock, hold);
}

/* It must see every hold, so there is no bias. One that stays open is shown again at its end. */
static COLD void show_to_race_detector(struct lock *lock)
{
	detector_acquire(lock);
	detector_release(lock);
}

void lock_acquire_unbiased(struct lock *lock, enum hold hold)
{
	if (unlikely(lock->one_at_a_time) && inherit_bias(lock, hold))
		return;
	take_unbiased(lock, hold, FOR_EVER);
	if (unlikely(has_race_detector()))
		show_to_race_detector(lock);
	else
		count_towards_bias(lock, hold);
}

bool lock_try_unbiased(struct lock *lock, unsigned int most_looks, bool earns)
{
	if (!take_unbiased(lock, FOR_THIS_CALL, most_looks))
		return false;
	if (earns)
		count_towards_bias(lock, FOR_THIS_CALL);
	return true;
}

void lock_seize(struct lock *lock)
{
	/* An heir could take the bias from under us. */
	if (lock->one_at_a_time || !lock_try_as_owner(lock, FOR_THIS_CALL))
		take_unbiased(lock, FOR_THIS_CALL, FOR_EVER);
}
