/*
 * Runs a row of the data path. Every burst takes its requests through their whole life: receives,
 * sends, the adapter's work, completions. A thread's role says which stage is measured. The others
 * run before and after it, and at the end each completion must be accounted for.
 *
 * Even a single lane gets a thread of its own, so that no provider sees a process without threads.
 */
#include "traffic.h"
#include "arrivals.h"
#include "delivery.h"
#include "host.h"
#include "roles.h"
#include "stepper.h"

#include "support/must.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

enum {
	WARM_UP_BURSTS = 3,
	STAGGER_STEPS = 16,	 /* as many as a short ring has WQEBBs */
	DOORBELL_REGISTERS = 16, /* that a context spreads its QPs over, by default */
};

enum purpose {
	WARMING,
	TIMING,
	COUNTING,
};

struct runner {
	struct traffic *traffic;
	const struct role *role;
	struct lane *lane;
	int index;
	int operations;
	int64_t started;
	int64_t finished;
};

struct traffic {
	const struct row *row;
	struct runner *runners;
	pthread_barrier_t all_threads; /* the runners and the caller */
	pthread_barrier_t all_runners;
	atomic_int not_ready;
	enum purpose purpose; /* of this burst */
	struct step_counts loop_setup;
};

static int burst_operations(const struct row *row)
{
	return lead_in_operations(row) + timed_operations(row);
}

static struct queues *create_queues(const struct testbed *testbed, const struct row *row)
{
	int plans = MAX(role_of(row, 0)->passes, row->shared ? row->threads : 1);

	return queues_create(testbed, row,
			     MAX(plans * planned_requests(row), lead_in_operations(row)));
}

static bool settles_by_bursts(const struct row *row)
{
	return row->queues < MANY_QPS && !row->new_queues;
}

/* A barrier's sleepers wake one by one, and the first would be done before the last began. */
static void start_together(struct traffic *traffic)
{
	atomic_fetch_sub(&traffic->not_ready, 1);
	while (atomic_load(&traffic->not_ready))
		sched_yield();
}

static void time_loop(struct runner *runner, int count)
{
	start_together(runner->traffic);
	runner->started = host_nanoseconds();
	runner->operations = runner->role->loop(runner->lane, count);
	runner->finished = host_nanoseconds();
}

static void step_loop(struct runner *runner, int count)
{
	stepper_start();
	runner->operations = runner->role->loop(runner->lane, count);
	stepper_stop();
}

static void measure(struct runner *runner)
{
	struct traffic *traffic = runner->traffic;
	const struct row *row = traffic->row;
	int count =
		burst_operations(row) - runner->role->loop(runner->lane, lead_in_operations(row));

	/* An adapter completes the replacements meanwhile, and a batch must not reach them. */
	if (row->workload == SERVE_RPCS && runner->lane->testbed->site.device)
		count -= MAX_BATCH;
	if (traffic->purpose == COUNTING) {
		count = counted_operations(row);
		step_loop(runner, 0);
		traffic->loop_setup = stepper_count();
		step_loop(runner, count);
	} else {
		if (row->cold && traffic->purpose == TIMING)
			host_evict_caches();
		time_loop(runner, count);
	}
	if (runner->operations < count)
		errx(EXIT_FAILURE, "only %d of %d operations happened", runner->operations, count);
}

static void measure_arrivals(struct runner *runner)
{
	const struct row *row = runner->traffic->row;

	runner->operations = timed_operations(row);
	runner->started = 0;
	runner->finished = time_arrivals(runner->lane, runner->role->loop, lead_in_operations(row),
					 runner->operations);
}

static void run_burst(struct runner *runner)
{
	pthread_barrier_t *all_runners = &runner->traffic->all_runners;
	struct lane *lane = runner->lane;

	if (lane->row->new_queues) {
		queues_destroy(lane->queues, lane->row);
		lane->queues = create_queues(lane->testbed, lane->row);
	}
	lane_plan(lane);
	runner->role->prepare(lane);
	pthread_barrier_wait(all_runners);
	if (lane->row->waiting && runner->traffic->purpose == TIMING)
		measure_arrivals(runner);
	else
		measure(runner);
	pthread_barrier_wait(all_runners);
	deliver(lane);
	pthread_barrier_wait(all_runners);
	if (!runner->role->never_polls)
		poll_leftovers(lane);
}

/* The model is too slow to give each of many QPs its uses. An empty list still takes the lock. */
static void post_empty_lists(const struct lane *lane)
{
	struct ibv_send_wr *refused_send;
	struct ibv_recv_wr *refused_receive;

	for (int i = 0; i < lane->row->queues * SETTLED_USES; i++) {
		struct ibv_qp *qp = lane->queues->qps[i / SETTLED_USES];

		MUST(ibv_post_send(qp, NULL, &refused_send));
		if (!qp->srq)
			MUST(ibv_post_recv(qp, NULL, &refused_receive));
	}
}

/* QPs that go round their rings in step would all wrap in one burst, which the median ignores. */
static void stagger_rings(const struct testbed *testbed, struct queues *queues,
			  const struct row *row)
{
	for (int step = 1; step < STAGGER_STEPS; step++) {
		struct row first_qps = *row;

		first_qps.queues = row->queues * step / STAGGER_STEPS;

		struct lane *one_each = lane_create(testbed, queues, &first_qps, first_qps.queues);

		lane_plan(one_each);
		deliver_and_check(one_each);
		lane_destroy(one_each);
	}
}

static void *run_bursts(void *argument)
{
	struct runner *runner = argument;
	const struct row *row = runner->traffic->row;

	if (row->threads > 1)
		host_pin(runner->index);
	for (bool first = true;; first = false) {
		pthread_barrier_wait(&runner->traffic->all_threads);
		if (first && row->queues > 1 && !row->new_queues)
			post_empty_lists(runner->lane);
		if (first && row->depth)
			stagger_rings(runner->lane->testbed, runner->lane->queues, row);
		run_burst(runner);
		pthread_barrier_wait(&runner->traffic->all_threads);
	}
	return NULL;
}

/* Threads that share a CQ get each other's completions, so only the totals must agree. */
static void check_completions(const struct traffic *traffic)
{
	struct tally missing = { 0 };

	for (int i = 0; i < traffic->row->threads; i++)
		tally_missing(&missing, traffic->runners[i].lane, traffic->runners[i].role->passes);
	check_none_missing(missing);
}

static void burst(struct traffic *traffic, enum purpose purpose)
{
	traffic->purpose = purpose;
	atomic_store(&traffic->not_ready, traffic->row->threads);
	pthread_barrier_wait(&traffic->all_threads);
	pthread_barrier_wait(&traffic->all_threads);
	check_completions(traffic);
}

static void start_runners(struct traffic *traffic, const struct testbed *testbed)
{
	const struct row *row = traffic->row;
	int requests = planned_requests(row);
	struct queues *queues = NULL;

	for (int i = 0; i < row->threads; i++) {
		struct runner *runner = &traffic->runners[i];

		if (!queues || !row->shared)
			queues = create_queues(testbed, row);
		runner->traffic = traffic;
		runner->index = i;
		runner->role = role_of(row, i);
		runner->lane =
			lane_create(testbed, queues, row, runner->role->passes ? requests : 0);
		g_thread_unref(g_thread_new("runner", run_bursts, runner));
	}
}

static bool times_shared_registers(const struct row *row)
{
	return row->queues > 1 && (row->workload == POST_SENDS || row->workload == SERVE_RPCS);
}

/* Enough bursts of lone calls to settle each timed queue, or the registers that QPs share. */
static int settling_bursts(const struct row *row)
{
	int calls = burst_operations(row);

	if (times_shared_registers(row))
		return howmany(SETTLED_USES * DOORBELL_REGISTERS, calls * role_of(row, 0)->passes);
	return howmany(SETTLED_USES, calls);
}

static void warm_up(struct traffic *traffic, int bursts)
{
	while (bursts--)
		burst(traffic, WARMING);
}

/* A chain or a batch is one use however long it is, so the queues settle under lone calls. The
 * registers take many, and the model is quickest without data. */
static void settle_with_lone_calls(struct traffic *traffic)
{
	struct lane *lane = traffic->runners->lane;
	struct row lone = *traffic->row;

	lone.batch = 1;
	if (times_shared_registers(&lone)) {
		lone.mix = ONE_OPCODE;
		lone.sges = 0;
	}
	traffic->runners->lane =
		lane_create(lane->testbed, lane->queues, &lone, lane->planned_requests);
	warm_up(traffic, settling_bursts(&lone));
	lane_destroy(traffic->runners->lane);
	traffic->runners->lane = lane;
	warm_up(traffic, 1);
}

struct traffic *traffic_create(const struct testbed *testbed, const struct row *row)
{
	struct traffic *traffic = g_new0(struct traffic, 1);

	traffic->row = row;
	traffic->runners = g_new0(struct runner, row->threads);
	MUST(pthread_barrier_init(&traffic->all_threads, NULL, row->threads + 1));
	MUST(pthread_barrier_init(&traffic->all_runners, NULL, row->threads));
	start_runners(traffic, testbed);
	if (times_shared_registers(row) || (settles_by_bursts(row) && row->batch > 1))
		settle_with_lone_calls(traffic);
	else if (!settles_by_bursts(row))
		warm_up(traffic,
			WARM_UP_BURSTS + row->queues / burst_operations(row)); /* visits every QP */
	else
		warm_up(traffic, settling_bursts(row));
	return traffic;
}

/* With several threads: from the first start to the last finish, over everyone's operations. */
double traffic_time(struct traffic *traffic)
{
	int64_t started = INT64_MAX;
	int64_t finished = 0;
	double operations = 0;

	burst(traffic, TIMING);
	for (int i = 0; i < traffic->row->threads; i++) {
		started = MIN(started, traffic->runners[i].started);
		finished = MAX(finished, traffic->runners[i].finished);
		operations += traffic->runners[i].operations;
	}
	return (double)(finished - started) / operations;
}

json_t *traffic_count(struct traffic *traffic)
{
	lane_reseed(traffic->runners->lane);
	burst(traffic, COUNTING);

	struct step_counts counts = stepper_count();
	double operations = traffic->runners->operations;

	/* A short burst would otherwise feel the cost of getting into the loop. */
	counts.instructions -= traffic->loop_setup.instructions;
	return json_pack("{sf sf sf sf sf}", "instructions", counts.instructions / operations,
			 "library_instructions", counts.library_instructions / operations, "fences",
			 counts.fences / operations, "locked", counts.locked / operations,
			 "mmio_stores", counts.mmio_stores / operations);
}
