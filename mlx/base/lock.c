#include "mlx/base/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Threads beyond this many at once work too, through the mutex. */
#define MOST_MARKS 4096

/* The streak that earns a lock back doubles with each revocation, so that they stay rare. */
#define FIRST_STREAK 128U
#define LONGEST_STREAK (1U << 18)

/* A waiter looks less and less often, which leaves the cache line to the holder, then sleeps. */
#define FIRST_PAUSES 16
#define MOST_PAUSES 256
#define BUSY_STREAK 2
#define BUSY_PAUSES 96
#define BUSY_TURNS 8
#define NAP_NS 1000000
#define SHORT_NAP_NS 50000

/* Thousands of times longer than any processor keeps a store to itself. */
#define STORES_DRAINED_NS 20000000

static struct thread_mark marks[MOST_MARKS];
static atomic_size_t marks_ever_claimed;
/* Neither of these ever owns a lock. */
static struct thread_mark no_mark_yet, no_mark_left;

_Thread_local struct thread_mark *this_thread = &no_mark_yet;

static pthread_key_t exit_key;
static bool have_exit_key;
static atomic_bool can_revoke;

static void give_mark_back(void *mark)
{
	this_thread = &no_mark_left;
	atomic_store_explicit(&((struct thread_mark *)mark)->claimed, false, memory_order_release);
}

static void claim_mark(void)
{
	this_thread = &no_mark_left;
	marks_ever_claimed++;
	for (struct thread_mark *mark = marks; have_exit_key && mark < marks + MOST_MARKS; mark++) {
		if (atomic_load(&mark->claimed) || atomic_exchange(&mark->claimed, true))
			continue;
		if (pthread_setspecific(exit_key, mark))
			give_mark_back(mark);
		else
			this_thread = mark;
		return;
	}
}

/* A child has only the thread that forked. The others would seem to be inside for ever. */
static void forget_other_threads(void)
{
	for (struct thread_mark *mark = marks;
	     mark < marks + smaller(marks_ever_claimed, MOST_MARKS); mark++) {
		if (mark == this_thread)
			continue;
		mark->inside = false;
		mark->claimed = false;
	}
}

static void setup_once(void)
{
	have_exit_key = !pthread_key_create(&exit_key, give_mark_back);
	can_revoke = !pthread_atfork(NULL, NULL, forget_other_threads) &&
		     !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void lock_setup(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, setup_once);
}

void lock_init(struct lock *lock, bool one_at_a_time)
{
	*lock = (struct lock){ .one_at_a_time = one_at_a_time };
}

static void spin(unsigned int pauses)
{
	while (pauses--) {
#if defined(__x86_64__) || defined(__i386__)
		__builtin_ia32_pause();
#elif defined(__aarch64__)
		__asm__ volatile("isb");
#else
		atomic_signal_fence(memory_order_seq_cst);
#endif
	}
}

/* A raw system call, because nanosleep is a cancellation point and we hold the mutex. */
static void nap(long nanoseconds)
{
	struct timespec left = { .tv_nsec = nanoseconds };

	while (syscall(SYS_nanosleep, &left, &left) && errno == EINTR)
		continue;
}

static uint32_t streak_of(const struct lock *lock)
{
	return atomic_load_explicit(&lock->streak, memory_order_relaxed);
}

static bool try_mutex(struct lock *lock)
{
	return !atomic_load_explicit(&lock->mutex, memory_order_relaxed) &&
	       !atomic_exchange_explicit(&lock->mutex, true, memory_order_acquire);
}

/* Each change of hands moves the whole queue between caches, so a busy holder gets a few turns. */
static void let_holder_run(const struct lock *lock, unsigned int pauses)
{
	uint32_t before = streak_of(lock);

	spin(pauses);
	for (unsigned int turn = 0; turn < BUSY_TURNS; turn++) {
		uint32_t now = streak_of(lock);

		if (now < before + BUSY_STREAK)
			return;
		before = now;
		spin(BUSY_PAUSES);
	}
}

static COLD void wait_for_mutex(struct lock *lock)
{
	const struct timespec timeout = { .tv_nsec = NAP_NS };
	const union {
		bool flags[sizeof(uint32_t)];
		uint32_t word;
	} taken_with_sleepers = { { true, true } };
	int saved_errno = errno;

	for (unsigned int pauses = FIRST_PAUSES; pauses <= MOST_PAUSES; pauses *= 2) {
		let_holder_run(lock, pauses);
		if (try_mutex(lock))
			return;
	}
	do {
		atomic_store(&lock->has_sleepers, true);
		syscall(SYS_futex, &lock->mutex, FUTEX_WAIT_PRIVATE, taken_with_sleepers.word,
			&timeout, NULL, 0);
	} while (!try_mutex(lock));
	/* Whoever woke us cleared this, and others may sleep still. */
	atomic_store(&lock->has_sleepers, true);
	errno = saved_errno;
}

void lock_wake_sleeper(struct lock *lock)
{
	atomic_store_explicit(&lock->has_sleepers, false, memory_order_relaxed);
	syscall(SYS_futex, &lock->mutex, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void barrier_on_every_core(void)
{
	if (!syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
		return;
	/* A sandbox has forbidden the call since. Grant no more, and let time do the barrier's
	 * work. */
	can_revoke = false;
	nap(STORES_DRAINED_NS);
}

static COLD void revoke_bias(struct lock *lock)
{
	const struct thread_mark *owner = atomic_exchange(&lock->owner, NULL);
	unsigned int pauses = FIRST_PAUSES;
	int saved_errno = errno;
	bool left = false;

	if (!lock->one_at_a_time)
		lock->streak_to_own =
			smaller(larger(2 * lock->streak_to_own, FIRST_STREAK), LONGEST_STREAK);
	barrier_on_every_core();
	for (;;) {
		/* Once is enough: whatever section the owner starts next is on another lock. */
		left = left || !atomic_load(&owner->inside);
		if (left && !atomic_load(&lock->keeper))
			break;
		if (pauses > MOST_PAUSES) {
			nap(SHORT_NAP_NS);
		} else {
			spin(pauses);
			pauses *= 2;
		}
	}
	errno = saved_errno;
}

/* Returns how many times in a row this thread had the mutex before. */
INLINE uint32_t take_mutex(struct lock *lock)
{
	const void *me = &this_thread;
	uint32_t streak;

	if (unlikely(atomic_exchange_explicit(&lock->mutex, true, memory_order_acquire)))
		wait_for_mutex(lock);
	streak = lock->last_holder == me ? streak_of(lock) + 1 : 0;
	lock->last_holder = me;
	atomic_store_explicit(&lock->holder, me, memory_order_relaxed);
	atomic_store_explicit(&lock->streak, streak, memory_order_relaxed);
	return streak;
}

static OUT_OF_LINE void settle_ownership(struct lock *lock)
{
	/* Also where it will own nothing, so that threads do not all write to one mark. */
	if (this_thread == &no_mark_yet)
		claim_mark();
	if (atomic_load_explicit(&lock->owner, memory_order_relaxed)) {
		if (lock->one_at_a_time)
			atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
		else
			revoke_bias(lock);
	}
	if (streak_of(lock) >= lock->streak_to_own && this_thread != &no_mark_left &&
	    atomic_load_explicit(&can_revoke, memory_order_relaxed))
		atomic_store_explicit(&lock->owner, this_thread, memory_order_relaxed);
}

void lock_acquire_mutex(struct lock *lock)
{
	uint32_t streak = take_mutex(lock);

	if (unlikely(streak >= lock->streak_to_own) ||
	    unlikely(atomic_load_explicit(&lock->owner, memory_order_relaxed)) ||
	    unlikely(this_thread == &no_mark_yet))
		settle_ownership(lock);
}

bool lock_seize(struct lock *lock)
{
	if (atomic_load(&lock->keeper) == this_thread || atomic_load(&lock->holder) == &this_thread)
		return false;
	/* Where calls were promised not to overlap, a newcomer waits only for the mutex. */
	if (!lock->one_at_a_time && lock_acquire_if_owner(lock))
		return true;
	take_mutex(lock);
	if (atomic_load(&lock->owner) && !lock_owned(lock, this_thread))
		revoke_bias(lock);
	return true;
}
