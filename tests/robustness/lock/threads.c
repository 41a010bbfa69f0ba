/*
 * The lock under real threads that do what threads do. The lock's set-up and a seccomp filter both
 * last for the life of a process, so each test runs in a child of its own.
 */
#include <glib.h>
#include <sched.h>
#include <seccomp.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "contest.h"
#include "support/must.h"

enum {
	/* docs/internals.md promises a bias to about this many threads. */
	MOST_OWNERS = 1024,
	CROWD = MOST_OWNERS + 32,
	SMALL_STACK = 256 * 1024,
	GIVE_UP_SECONDS = 600,
};

static const struct contest duel = { .threads = 2, .locks = 100, .interruption = short_sleep };
static struct guarded common;

static void set_up(void)
{
	fence_setup();
	lock_init(&common.lock, false);
}

static void run_in_child(void (*test)(void))
{
	pid_t child = fork();
	int status;

	assert_return_code(child, errno);
	if (!child) {
		/* Otherwise a failed check would return to cmocka's loop, in the child. */
		MUST(setenv("CMOCKA_TEST_ABORT", "1", true));
		alarm(GIVE_UP_SECONDS);
		test();
		_exit(EXIT_SUCCESS);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static pthread_t start(void *(*body)(void *), void *argument)
{
	pthread_attr_t attr;
	pthread_t thread;

	MUST(pthread_attr_init(&attr));
	MUST(pthread_attr_setstacksize(&attr, SMALL_STACK));
	MUST(pthread_create(&thread, &attr, body, argument));
	MUST(pthread_attr_destroy(&attr));
	return thread;
}

static void *join(pthread_t thread)
{
	void *result;

	MUST(pthread_join(thread, &result));
	return result;
}

static void threads_outnumber_the_cores(void)
{
	set_up();
	assert_true(contest_run(&(struct contest){
		.threads = 8 * g_get_num_processors(), .locks = 20, .interruption = short_sleep }));
}

static void move_to_next_core(void)
{
	cpu_set_t allowed, next;
	int core = sched_getcpu();

	MUST(sched_getaffinity(getpid(), sizeof(allowed), &allowed));
	do
		core = (core + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(core, &allowed));
	CPU_ZERO(&next);
	CPU_SET(core, &next);
	MUST(sched_setaffinity(0, sizeof(next), &next));
}

static void threads_migrate_while_inside(void)
{
	set_up();
	assert_true(contest_run(
		&(struct contest){ .threads = 3, .locks = 20, .interruption = move_to_next_core }));
}

static void *release_common(void *unused)
{
	lock_release(&common.lock);
	return unused;
}

/* As it does when a runtime moves a task between ibv_wr_start and ibv_wr_complete. */
static void hold_ends_on_another_thread(void)
{
	set_up();
	/* The first holds are unbiased, one earns the bias, and the last is the owner's. */
	for (bool owned = false; !owned;) {
		owned = common.lock.owner != &nobody;
		lock_acquire(&common.lock, UNTIL_CLOSED);
		assert_true(lock_is_open(&common.lock));
		assert_false(lock_try_as_owner(&common.lock, FOR_THIS_CALL));
		join(start(release_common, NULL));
	}
	assert_true(guarded_visit(&common, NULL));
}

static void *release_when_awaited(void *released)
{
	while (common.lock.owner != &nobody)
		short_sleep();
	*(atomic_bool *)released = true;
	return release_common(NULL);
}

/* The same runtime then runs another task on the thread that began the hold. */
static void owner_waits_for_its_own_hold(void)
{
	static atomic_bool released;
	pthread_t first_task;

	set_up();
	assert_true(earn_bias(&common));
	lock_acquire(&common.lock, UNTIL_CLOSED);
	first_task = start(release_when_awaited, &released);
	guarded_visit(&common, NULL);
	assert_true(released);
	join(first_task);
	assert_true(guarded_visit(&common, NULL));
}

static void *visit_common(void *unused)
{
	guarded_visit(&common, NULL);
	return unused;
}

/* Starts a visitor, and returns when it has claimed its turn at the lock, which must be held. */
static pthread_t start_waiter(void)
{
	uint32_t tickets = common.lock.tickets;
	pthread_t waiter = start(visit_common, NULL);

	while (common.lock.tickets == tickets || !common.lock.eldest)
		short_sleep();
	return waiter;
}

/* The promise is about the data path. It leaves the last poster free to reset the QP meanwhile. */
static void owner_seizes_a_lock_that_was_promised_one_caller(void)
{
	pthread_t next_caller;

	set_up();
	lock_init(&common.lock, true);
	assert_true(earn_bias(&common));
	common.visits = 0;
	lock_seize(&common.lock);
	next_caller = start_waiter();
	assert_int_equal(common.visits, 0);
	lock_release(&common.lock);
	join(next_caller);
}

static void later_waiters_leave_the_first_its_turn(void)
{
	pthread_t first, second;
	uint32_t turn;

	set_up();
	lock_acquire(&common.lock, UNTIL_CLOSED);
	first = start_waiter();
	turn = common.lock.eldest;
	second = start_waiter();
	for (int look = 0; look < 100; look++) {
		short_sleep();
		assert_int_equal(common.lock.eldest, turn);
	}
	lock_release(&common.lock);
	join(first);
	join(second);
	assert_int_equal(common.lock.eldest, 0);
}

/* The claimant stands for one that a signal handler or the scheduler keeps away. */
static void newcomer_honours_a_claim_but_not_for_ever(void)
{
	uint32_t tickets;

	set_up();
	common.lock.eldest = 1;
	common.lock.tickets = tickets = 2;
	guarded_visit(&common, NULL);
	assert_int_not_equal(common.lock.tickets, tickets);
	assert_int_equal(common.lock.eldest, 0);
}

static void bias_comes_back_however_often_it_is_lost(void)
{
	set_up();
	for (int loss = 0; loss < 40; loss++) {
		while (!earn_bias(&common))
			continue;
		join(start(visit_common, NULL));
	}
	/* docs/internals.md gives this as the longest that a lock waits. */
	sleep(1);
	assert_true(earn_bias(&common));
}

static void *own_a_lock(void *everyone_has_tried)
{
	bool biased = new_lock_gets_biased();

	guarded_visit(&common, NULL);
	if (everyone_has_tried)
		pthread_barrier_wait(everyone_has_tried);
	return biased ? &common : NULL;
}

static void threads_exit_and_leave_their_marks(void)
{
	set_up();
	for (int i = 0; i < CROWD; i++)
		assert_non_null(join(start(own_a_lock, NULL)));
	assert_int_equal(common.visits, CROWD);
}

static void threads_outnumber_the_marks(void)
{
	static pthread_t crowd[CROWD];
	pthread_barrier_t everyone_has_tried;
	int owners = 0;

	set_up();
	MUST(pthread_barrier_init(&everyone_has_tried, NULL, CROWD));
	for (int i = 0; i < CROWD; i++)
		crowd[i] = start(own_a_lock, &everyone_has_tried);
	for (int i = 0; i < CROWD; i++)
		owners += join(crowd[i]) != NULL;
	assert_in_range(owners, MOST_OWNERS * 9 / 10, MOST_OWNERS);
	assert_int_equal(common.visits, CROWD);
}

static sem_t is_inside, may_leave;

static void wait_inside(void)
{
	MUST(sem_post(&is_inside));
	MUST(sem_wait(&may_leave));
}

static void *own_common_and_wait_in_another(void *unused)
{
	struct guarded other = { .visits = 0 };

	lock_init(&other.lock, false);
	assert_true(earn_bias(&common) && earn_bias(&other));
	assert_true(guarded_visit(&other, wait_inside));
	return unused;
}

static void take_over(void)
{
	assert_false(guarded_visit(&common, NULL));
	assert_true(new_lock_gets_biased());
}

static void owner_is_blocked_inside_another_lock(void)
{
	pthread_t owner;

	set_up();
	MUST(sem_init(&is_inside, false, 0));
	MUST(sem_init(&may_leave, false, 0));
	owner = start(own_common_and_wait_in_another, NULL);
	MUST(sem_wait(&is_inside));
	run_in_child(take_over);
	take_over();
	MUST(sem_post(&may_leave));
	join(owner);
}

static void duel_keeps_the_bias(void)
{
	assert_int_equal(contest_run(&duel), duel.locks);
	/* It would not, had the kernel refused a barrier. */
	assert_true(new_lock_gets_biased());
}

static void child_of_a_fork_can_revoke(void)
{
	set_up();
	assert_true(new_lock_gets_biased());
	run_in_child(duel_keeps_the_bias);
}

static void refuse_membarrier(void)
{
	scmp_filter_ctx filter = MUST_GET(seccomp_init(SCMP_ACT_ALLOW));

	MUST(-seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, true));
	MUST(-seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(membarrier), 0));
	MUST(-seccomp_load(filter));
	seccomp_release(filter);
}

static void membarrier_refused_from_the_start(void)
{
	refuse_membarrier();
	set_up();
	assert_int_equal(contest_run(&duel), 0);
}

static void plain_locks_are_never_biased(void)
{
	MUST(setenv("MLXV_LOCKS", "plain", true));
	set_up();
	assert_int_equal(contest_run(&duel), 0);
}

static void membarrier_refused_in_mid_run(void)
{
	struct contest contest = duel;

	contest.threads = 3;
	contest.half_time = refuse_membarrier;
	set_up();
	assert_true(contest_run(&contest));
	assert_false(new_lock_gets_biased());
}

static void run_isolated(void **test)
{
	run_in_child(*test);
}

#define ISOLATED(test)                                                            \
	{                                                                         \
		.name = #test, .test_func = run_isolated, .initial_state = (test) \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(threads_outnumber_the_cores),
		ISOLATED(threads_outnumber_the_marks),
		ISOLATED(threads_migrate_while_inside),
		ISOLATED(threads_exit_and_leave_their_marks),
		ISOLATED(hold_ends_on_another_thread),
		ISOLATED(owner_waits_for_its_own_hold),
		ISOLATED(owner_seizes_a_lock_that_was_promised_one_caller),
		ISOLATED(later_waiters_leave_the_first_its_turn),
		ISOLATED(newcomer_honours_a_claim_but_not_for_ever),
		ISOLATED(bias_comes_back_however_often_it_is_lost),
		ISOLATED(owner_is_blocked_inside_another_lock),
		ISOLATED(plain_locks_are_never_biased),
		ISOLATED(child_of_a_fork_can_revoke),
		ISOLATED(membarrier_refused_from_the_start),
		ISOLATED(membarrier_refused_in_mid_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
