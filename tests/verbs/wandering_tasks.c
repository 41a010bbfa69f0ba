/*
 * Tasks that change thread after every verb, under timer signals whose handlers post and poll too.
 * They crowd into each lane while it is new. Then, in each round, every task has a lane to
 * itself on one thread, which wins the biases, and all crowd in again, which ends them.
 * MLXV_TEST_SEED chooses what they do, though not how the kernel interleaves it.
 *
 * The program is valid on spinlocks: a task holds one lock at a time, handlers keep to lanes and
 * BlueFlame registers that no task uses, and a thread is always free to run a task that has moved.
 */
#include "harness/lane.h"
#include "harness/system_calls.h"
#include "harness/tasks.h"
#include "harness/wear.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
	ROUNDS = 2,
	LANES = 12,
	STEPS_PER_LANE = 4,
	MOVES_PER_LINGERING = 6,
	LONGEST_LINGERING_MICROSECONDS = 1000,
	STEPS_PER_CHURN = 5,
	LONGEST_TICK_NANOSECONDS = 2000000,
	/* After a while, one tick in so many uses another thread's lane. */
	TICKS_PER_TRESPASS = 16,
};

static struct ticker {
	struct lane *lane;
	timer_t timer;
	atomic_uint ticks;
} tickers[TASK_THREADS];

static struct lane *lanes[LANES];
static pthread_barrier_t all_tasks;
static atomic_uint sent_by_handlers;
static atomic_bool trespassing;
static uint32_t seed;

/* Good enough for choices, and safe in a handler. */
static uint32_t choose(uint64_t *state, uint32_t among)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (*state >> 33) % among;
}

static uint64_t stream_of_choices(uint32_t stream)
{
	uint64_t state = (uint64_t)seed << 32 | stream;

	choose(&state, 1);
	return state ^ state >> 29;
}

static struct manner choose_manner(uint64_t *choices, int most)
{
	struct manner manner = { .most = 1 + choose(choices, most) };

	manner.extended = choose(choices, 2);
	return manner;
}

/* Once at a time, so that a slow handler cannot keep its thread from the tasks. */
static void arm(struct ticker *ticker, uint64_t *choices)
{
	const struct itimerspec soon = { .it_value.tv_nsec =
						 1 + choose(choices, LONGEST_TICK_NANOSECONDS) };

	MUST(timer_settime(ticker->timer, 0, &soon, NULL));
}

static void on_tick(int number, siginfo_t *info, void *context)
{
	struct ticker *ticker = info->si_value.sival_ptr;
	uint32_t tick = atomic_fetch_add_explicit(&ticker->ticks, 1, memory_order_relaxed);
	uint64_t choices = stream_of_choices(~(tick * TASK_THREADS + (ticker - tickers)));
	struct manner manner = choose_manner(&choices, LONGEST_BURST);
	struct lane *lane = ticker->lane;
	int saved_errno = errno;

	(void)number;
	(void)context;
	if (atomic_load_explicit(&trespassing, memory_order_relaxed) &&
	    !choose(&choices, TICKS_PER_TRESPASS))
		lane = tickers[choose(&choices, TASK_THREADS)].lane;
	lane_poll(lane, &manner);
	atomic_fetch_add_explicit(&sent_by_handlers, lane_send(lane, &manner),
				  memory_order_relaxed);
	arm(ticker, &choices);
	errno = saved_errno;
}

/* One message and one completion a call, so that each queue is used `messages` times at least. */
static void use_alone(struct lane *lane, int messages, uint64_t *choices)
{
	unsigned int rounds = 0;

	while (messages) {
		struct manner manner = choose_manner(choices, 1);

		if (lane_send(lane, &manner)) {
			messages--;
			continue;
		}
		wait_for_adapter(&rounds);
		while (lane_poll(lane, &manner))
			rounds = 0;
	}
}

static void start_ticking(int thread)
{
	struct ticker *ticker = &tickers[thread];
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGUSR1,
				  .sigev_value.sival_ptr = ticker,
				  ._sigev_un._tid = gettid() };
	uint64_t choices = stream_of_choices(TASKS + thread);

	use_alone(ticker->lane, USES_FOR_BIAS, &choices);
	MUST(timer_create(CLOCK_MONOTONIC, &event, &ticker->timer));
	arm(ticker, &choices);
}

static void stop_ticking(int thread)
{
	sigset_t all;

	sigfillset(&all);
	MUST(pthread_sigmask(SIG_BLOCK, &all, NULL));
	MUST(timer_delete(tickers[thread].timer));
}

struct wanderer {
	struct task *task;
	uint64_t choices;
};

/* While it lingers, its old thread runs the other tasks. */
static void move(void *argument)
{
	struct wanderer *wanderer = argument;

	task_move(wanderer->task);
	if (!choose(&wanderer->choices, MOVES_PER_LINGERING))
		usleep(choose(&wanderer->choices, LONGEST_LINGERING_MICROSECONDS));
}

static void take_a_step(struct wanderer *wanderer, struct lane *lane)
{
	struct manner manner = choose_manner(&wanderer->choices, LONGEST_BURST);

	manner.between_calls = move;
	manner.argument = wanderer;
	if (!choose(&wanderer->choices, STEPS_PER_CHURN))
		lane_churn_qp(lane);
	else if (choose(&wanderer->choices, 2))
		lane_send(lane, &manner);
	else
		lane_poll(lane, &manner);
}

static void crowd_into_each(struct wanderer *wanderer, struct lane **some_lanes, int count)
{
	for (int i = 0; i < count; i++) {
		pthread_barrier_wait(&all_tasks);
		move(wanderer);
		for (int step = 0; step < STEPS_PER_LANE; step++)
			take_a_step(wanderer, some_lanes[i]);
	}
	pthread_barrier_wait(&all_tasks);
}

static void live_a_task(struct task *task, int index)
{
	struct wanderer wanderer = { task, stream_of_choices(index) };

	crowd_into_each(&wanderer, lanes, LANES);
	for (int round = 0; round < ROUNDS; round++) {
		struct lane **worn = &lanes[round * TASKS];

		use_alone(worn[index], USES_FOR_BIAS, &wanderer.choices);
		pthread_barrier_wait(&all_tasks);
		trespassing = true;
		/* Some open a batch or a poll with the bias, and others come to end it. */
		take_a_step(&wanderer, worn[choose(&wanderer.choices, 2) ? index : 0]);
		crowd_into_each(&wanderer, worn, TASKS);
	}
}

/* Returns how many biases were taken away. */
static int run_and_check(void)
{
	const struct sigaction action = { .sa_sigaction = on_tick,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	int revocations;

	seed = strtoul(getenv("MLXV_TEST_SEED") ?: "1", NULL, 0);
	FOR_EACH(ticker, tickers)
		ticker->lane = lane_new();
	FOR_EACH(lane, lanes)
		*lane = lane_new();
	MUST(sigaction(SIGUSR1, &action, NULL));
	MUST(pthread_barrier_init(&all_tasks, NULL, TASKS));
	watch_calls(BARRIERS, NULL, NULL);

	run_tasks(&(struct task_plan){ live_a_task, start_ticking, stop_ticking });

	MUST(pthread_barrier_destroy(&all_tasks));
	assert_true(sent_by_handlers);
	revocations = calls_made(BARRIERS);
	FOR_EACH(ticker, tickers)
		lane_drain(ticker->lane);
	FOR_EACH(lane, lanes)
		lane_drain(*lane);
	return revocations;
}

static void nothing_is_lost_doubled_or_half_built(void)
{
	int revocations = run_and_check();

	if (provider_of(near.context) == PROVIDER_OURS)
		assert_in_range(revocations, ROUNDS * TASKS, INT_MAX);
}

static void the_same_holds_without_biases(void)
{
	assert_int_equal(run_and_check(), 0);
}

#define BOTH_INTERFACES (VIA_WR | VIA_CQ_EX)

static const struct test tests[] = {
	TEST(nothing_is_lost_doubled_or_half_built, .variants = RC | RC_SRQ | BOTH_INTERFACES,
	     .setting = FEW_REGISTERS),
	TEST(the_same_holds_without_biases, .variants = BOTH_INTERFACES,
	     .setting = "MLXV_LOCKS=plain", .stock_differs = "it has no such setting"),
};
TOPIC(wandering_tasks, .about_the_host = true)
