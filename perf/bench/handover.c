/*
 * Times a hand-over. The calling thread makes the queues, a giver uses them, and a taker on another
 * CPU then calls on each once. Each burst has its own context, so that the doorbell registers
 * remember nothing of the burst before.
 */
#include "handover.h"
#include "delivery.h"
#include "host.h"
#include "loops.h"

#include "support/must.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

enum stage {
	PREPARING,
	TAKER_READY,
	GIVER_BUSY,
	TAKEN,
};

struct handover {
	const struct row *row;
	loop_function *post;
	struct lane *given;
	struct lane *taken;	 /* on the same queues */
	struct lane *givers_own; /* only where the giver stays busy */
	struct lane *takers_own; /* warms the taker's CPU, from another context */
	pthread_barrier_t both;
	_Atomic enum stage stage;
	int64_t nanoseconds;
};

static void retry_on_full_queues(const struct lane *lane, int times)
{
	bool receives = lane->row->workload == HAND_OVER_RECEIVES;
	struct ibv_send_wr send = lane->requests.sends->wr, *refused_send;
	struct ibv_recv_wr receive = lane->requests.receives->wr, *refused_receive;

	for (int i = 0; i < lane->row->queues * times; i++) {
		struct ibv_qp *qp = lane->queues->qps[i / times];
		int error = receives ? ibv_post_recv(qp, &receive, &refused_receive)
				     : ibv_post_send(qp, &send, &refused_send);

		if (error != ENOMEM)
			errx(EXIT_FAILURE, "a post to a full queue returned %d", error);
	}
}

/* The model is too slow for a million requests, so a long use is mostly retries on a full queue. */
static void use_queues(const struct handover *handover)
{
	const struct row *row = handover->row;
	struct lane *lane = handover->given;
	int posts = MIN(row->uses, USUAL_DEPTH + SETTLED_USES);

	for (int done = 0; done < posts; done += USUAL_DEPTH) {
		lane->planned_requests = MIN(posts - done, USUAL_DEPTH) * row->queues;
		lane_plan(lane);
		handover->post(lane, INT_MAX);
		if (done == 0)
			retry_on_full_queues(lane, row->uses - posts);
		post_sends(lane, INT_MAX); /* at once, which is quicker than deliver's turns */
		deliver_and_check(lane);
	}
}

static void await_stage(struct handover *handover, enum stage stage)
{
	while (atomic_load(&handover->stage) < stage)
		continue;
}

static void stay_busy(struct handover *handover)
{
	struct lane *lane = handover->givers_own;

	await_stage(handover, TAKER_READY);
	post_sends(lane, SETTLED_USES);
	atomic_store(&handover->stage, GIVER_BUSY);
	post_sends(lane, INT_MAX);
	/* A taker that outlasts the deepest queue must not get an idle giver for it. */
	while (atomic_load(&handover->stage) < TAKEN)
		post_to_full(lane, USUAL_DEPTH);
}

static void give(void *argument)
{
	struct handover *handover = argument;

	use_queues(handover);
	pthread_barrier_wait(&handover->both);
	if (handover->row->busy)
		stay_busy(handover);
	pthread_barrier_wait(&handover->both);
}

static void take(void *argument)
{
	struct handover *handover = argument;

	pthread_barrier_wait(&handover->both);
	lane_plan(handover->taken);
	lane_plan(handover->takers_own);
	handover->post(handover->takers_own, INT_MAX);
	host_nanoseconds(); /* the clock's code is cold too */
	atomic_store(&handover->stage, TAKER_READY);
	if (handover->row->busy)
		await_stage(handover, GIVER_BUSY);

	int64_t started = host_nanoseconds();

	handover->post(handover->taken, INT_MAX);
	handover->nanoseconds = host_nanoseconds() - started;
	atomic_store(&handover->stage, TAKEN);
	pthread_barrier_wait(&handover->both);
}

static struct lane *create_with_queues(const struct testbed *testbed, const struct row *row,
				       int requests)
{
	return lane_create(testbed, queues_create(testbed, row, requests), row, requests);
}

static void finish_with_queues(struct lane *lane)
{
	deliver_and_check(lane);
	queues_destroy(lane->queues, lane->row);
	lane_destroy(lane);
}

static struct row on_one_qp(struct row row)
{
	row.queues = 1;
	return row;
}

/* The model gets through such requests several times sooner. */
static struct row without_data(struct row row)
{
	row.sges = 0;
	return row;
}

static struct row as_flood(struct row row)
{
	row.opcode = IBV_WR_RDMA_WRITE;
	row.signal_every = MAX_BATCH;
	return row;
}

static double time_in(const struct testbed *testbed, const struct testbed *elsewhere,
		      const struct row *row)
{
	const struct row lead_in = on_one_qp(*row), use = without_data(*row);
	const struct row flood = as_flood(on_one_qp(use));
	struct queues *queues = queues_create(testbed, row, USUAL_DEPTH * row->queues);
	struct handover handover = {
		.row = row,
		.post = row->workload == HAND_OVER_RECEIVES ? post_receives : post_sends,
		.given = lane_create(testbed, queues, &use, USUAL_DEPTH * row->queues),
		.taken = lane_create(testbed, queues, row, row->queues),
		.takers_own = create_with_queues(elsewhere, &lead_in, USUAL_DEPTH),
	};

	if (row->busy) {
		handover.givers_own = create_with_queues(testbed, &flood, DEEPEST_SEND_QUEUE);
		lane_plan(handover.givers_own);
	}
	MUST(pthread_barrier_init(&handover.both, NULL, 2));
	host_run_on_two_cpus(give, take, &handover);
	MUST(pthread_barrier_destroy(&handover.both));

	if (row->busy)
		finish_with_queues(handover.givers_own);
	finish_with_queues(handover.takers_own);
	finish_with_queues(handover.taken);
	lane_destroy(handover.given);
	return (double)handover.nanoseconds / row->queues;
}

double handover_time(const struct testbed *testbed, const struct row *row)
{
	struct testbed new_context;

	testbed_open(&new_context, testbed->provider, &testbed->site);

	double nanoseconds = time_in(&new_context, testbed, row);

	testbed_close(&new_context);
	return nanoseconds;
}
