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
	/* docs/internals.md promises a bias to this many threads at once. */
	MOST_OWNERS = 4096,
	CROWD = MOST_OWNERS + 32,
	SMALL_STACK = 256 * 1024,
	GIVE_UP_SECONDS = 600,
};

static const struct contest duel = { .threads = 2, .locks = 100, .interruption = short_sleep };
static struct guarded common;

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
	lock_setup();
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
	lock_setup();
	assert_true(contest_run(
		&(struct contest){ .threads = 3, .locks = 20, .interruption = move_to_next_core }));
}

static void *release_common(void *unused)
{
	lock_release(&common.lock);
	return unused;
}

/* As it does when a runtime moves a coroutine between ibv_wr_start and ibv_wr_complete. */
static void hold_ends_on_another_thread(void)
{
	lock_setup();
	for (int hold = 0; hold < 2; hold++) {
		lock_acquire(&common.lock);
		/* The first is on the mutex, and earns the second a bias. */
		assert_int_equal(lock_is_kept(&common.lock), hold);
		join(start(release_common, NULL));
	}
	assert_true(lock_seize(&common.lock));
}

static void *release_when_awaited(void *released)
{
	while (atomic_load(&common.lock.owner))
		short_sleep();
	*(atomic_bool *)released = true;
	return release_common(NULL);
}

/* The same runtime then runs another coroutine on the thread that began the hold. */
static void owner_waits_for_its_own_hold(void)
{
	static atomic_bool released;
	pthread_t first_task;

	lock_setup();
	guarded_visit(&common, NULL);
	assert_true(lock_acquire_if_owner(&common.lock));
	assert_false(lock_enter(&common.lock, this_thread));
	first_task = start(release_when_awaited, &released);
	lock_acquire(&common.lock);
	assert_true(released);
	join(first_task);
}

static void *visit_common(void *unused)
{
	guarded_visit(&common, NULL);
	return unused;
}

/* The promise is about the data path. It leaves the last poller free to destroy a QP meanwhile. */
static void owner_seizes_a_lock_that_was_promised_one_caller(void)
{
	pthread_t next_caller;

	lock_setup();
	lock_init(&common.lock, true);
	guarded_visit(&common, NULL);
	assert_true(lock_seize(&common.lock));
	next_caller = start(visit_common, NULL);
	while (common.visits == 1 && !atomic_load(&common.lock.has_sleepers))
		short_sleep();
	assert_int_equal(common.visits, 1);
	lock_release(&common.lock);
	join(next_caller);
}

static void visit_while_exiting(void *guarded)
{
	guarded_visit(guarded, NULL);
}

static void *live_briefly(void *exit_key)
{
	MUST(pthread_setspecific(*(pthread_key_t *)exit_key, &common));
	guarded_visit(&common, NULL);
	return new_lock_gets_biased() ? exit_key : NULL;
}

static void threads_exit_and_leave_their_marks(void)
{
	pthread_key_t exit_key;

	lock_setup();
	/* Created after the lock's own, so its destructor finds the thread's mark gone. */
	MUST(pthread_key_create(&exit_key, visit_while_exiting));
	for (int pair = 0; pair < CROWD / 2; pair++) {
		pthread_t first = start(live_briefly, &exit_key);
		pthread_t second = start(live_briefly, &exit_key);

		assert_non_null(join(first));
		assert_non_null(join(second));
	}
	assert_int_equal(common.visits, 2 * CROWD);
}

static void *join_the_crowd(void *everyone_has_tried)
{
	bool biased = new_lock_gets_biased();

	guarded_visit(&common, NULL);
	pthread_barrier_wait(everyone_has_tried);
	return biased ? everyone_has_tried : NULL;
}

static void threads_outnumber_the_marks(void)
{
	static pthread_t crowd[CROWD];
	pthread_barrier_t everyone_has_tried;
	int owners = 0;

	lock_setup();
	MUST(pthread_barrier_init(&everyone_has_tried, NULL, CROWD));
	for (int i = 0; i < CROWD; i++)
		crowd[i] = start(join_the_crowd, &everyone_has_tried);
	for (int i = 0; i < CROWD; i++)
		owners += join(crowd[i]) != NULL;
	assert_int_equal(owners, MOST_OWNERS);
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

	guarded_visit(&common, NULL);
	guarded_visit(&other, NULL);
	assert_true(guarded_visit(&other, wait_inside));
	return unused;
}

static void take_over_from_vanished_thread(void)
{
	assert_false(guarded_visit(&common, NULL));
	assert_true(new_lock_gets_biased());
}

static void fork_while_an_owner_is_inside_another_lock(void)
{
	pthread_t owner;

	lock_setup();
	MUST(sem_init(&is_inside, false, 0));
	MUST(sem_init(&may_leave, false, 0));
	owner = start(own_common_and_wait_in_another, NULL);
	MUST(sem_wait(&is_inside));
	run_in_child(take_over_from_vanished_thread);
	MUST(sem_post(&may_leave));
	join(owner);
}

static void duel_keeps_the_bias(void)
{
	assert_true(contest_run(&duel));
	/* It would not, had the kernel refused a barrier. */
	assert_true(new_lock_gets_biased());
}

static void child_of_a_fork_can_revoke(void)
{
	lock_setup();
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
	lock_setup();
	assert_int_equal(contest_run(&duel), 0);
}

static void membarrier_refused_in_mid_run(void)
{
	struct contest contest = duel;

	contest.threads = 3;
	contest.half_time = refuse_membarrier;
	lock_setup();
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
		ISOLATED(fork_while_an_owner_is_inside_another_lock),
		ISOLATED(child_of_a_fork_can_revoke),
		ISOLATED(membarrier_refused_from_the_start),
		ISOLATED(membarrier_refused_in_mid_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
