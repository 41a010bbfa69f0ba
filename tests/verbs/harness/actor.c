/* Passes jobs to a thread through eventfds, and sees in /proc whether it has come to wait. */
#include "harness/actor.h"

#include "harness/test.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	/* CPU time far beyond what any verb needs. A wrong guess can only miss a fault. */
	SPINNING_MICROSECONDS = 2000,
	LOOK_EVERY_NANOSECONDS = 200000,
};

struct actor {
	pthread_t thread;
	int started, finished; /* eventfds */
	int system_call;       /* the file that names the one that it is in */
	job work;	       /* NULL ends the thread */
	void *argument;
};

static void announce(int event)
{
	assert_int_equal(write(event, &(uint64_t){ 1 }, sizeof(uint64_t)), sizeof(uint64_t));
}

static void await(int event)
{
	uint64_t count;

	assert_int_equal(TEMP_FAILURE_RETRY(read(event, &count, sizeof(count))), sizeof(count));
}

static void *actor_main(void *argument)
{
	struct actor *actor = argument;

	actor->system_call = open("/proc/thread-self/syscall", O_RDONLY | O_CLOEXEC);
	assert_return_code(actor->system_call, errno);
	for (;;) {
		announce(actor->finished);
		await(actor->started);
		if (!actor->work)
			break;
		actor->work(actor->argument);
	}
	release_all();
	return NULL;
}

static int end_actor(void *object)
{
	struct actor *actor = object;

	actor_start(actor, NULL, NULL);
	MUST(pthread_join(actor->thread, NULL));
	MUST(close(actor->started) || close(actor->finished) || close(actor->system_call));
	return release_memory(actor);
}

struct actor *actor_new(void)
{
	struct actor *actor = g_new0(struct actor, 1);

	actor->started = eventfd(0, EFD_CLOEXEC);
	actor->finished = eventfd(0, EFD_CLOEXEC);
	MUST(pthread_create(&actor->thread, NULL, actor_main, actor));
	actor_finish(actor);
	return own(actor, end_actor, __func__);
}

void actor_start(struct actor *actor, job work, void *argument)
{
	actor->work = work;
	actor->argument = argument;
	announce(actor->started);
}

void actor_finish(struct actor *actor)
{
	await(actor->finished);
}

void actor_run(struct actor *actor, job work, void *argument)
{
	actor_start(actor, work, argument);
	actor_finish(actor);
}

static bool finishes_soon(const struct actor *actor)
{
	const struct timespec soon = { .tv_nsec = LOOK_EVERY_NANOSECONDS };

	return ppoll(&(struct pollfd){ actor->finished, .events = POLLIN }, 1, &soon, NULL) == 1;
}

static bool is_asleep(const struct actor *actor)
{
	char text[16] = "";
	char *end;
	long number;

	assert_return_code(pread(actor->system_call, text, sizeof(text) - 1, 0), errno);
	number = strtol(text, &end, 10);
	return end != text &&
	       (number == SYS_futex || number == SYS_nanosleep || number == SYS_clock_nanosleep);
}

static int64_t microseconds_used(const struct actor *actor)
{
	struct timespec used;
	clockid_t clock;

	MUST(pthread_getcpuclockid(actor->thread, &clock));
	MUST(clock_gettime(clock, &used));
	return (int64_t)used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

static bool comes_to_wait(const struct actor *actor)
{
	int64_t spinning = microseconds_used(actor) + SPINNING_MICROSECONDS;

	while (!finishes_soon(actor))
		if (is_asleep(actor) || microseconds_used(actor) > spinning)
			return true;
	return false;
}

void actor_settle(struct actor *actor)
{
	comes_to_wait(actor);
}

void actor_expect_blocked(struct actor *actor)
{
	if (!comes_to_wait(actor))
		fail_msg("a call went ahead on a queue that another was inside");
}

void actor_start_blocked(struct actor *actor, job work, void *argument)
{
	actor_start(actor, work, argument);
	actor_expect_blocked(actor);
}
