/* What each workload does before it is timed, what is timed, and how much of it. */
#include "roles.h"
#include "delivery.h"

#include "support/connect.h"

#include <limits.h>

enum {
	LEAD_IN = 128,
	/* Enough that reading the clock is about 1% of the cheapest row. */
	TIMED = 768,
	TIMED_EMPTY_POLLS = 4096,
	/*
	 * Over all threads, lead-ins included: what the largest SRQ holds, and one short of the
	 * largest send queue. Threads with queues of their own could post more, but the model would
	 * be too slow.
	 */
	POSTED_BY_THREADS = 32767,
	/* A time slice's worth, so that some threads are preempted while they hold a lock. */
	TIMED_EMPTY_POLLS_BY_THREAD = 32768,
	/* Single-stepping is slow, so operations that are all alike get the fewest. */
	COUNTED_IF_ALIKE = 8,
	COUNTED = 32,
	COUNTED_IN_A_MIX = 64,
	/* An adapter lists 127 tags. */
	TAGS_LEAD_IN = 32,
	TAGS_TIMED = 80,
};

static void prepare_nothing(struct lane *lane)
{
	(void)lane;
}

static void post_all_receives(struct lane *lane)
{
	post_receives(lane, INT_MAX);
}

static void post_all_sends(struct lane *lane)
{
	post_sends(lane, INT_MAX);
}

static void flush_receives(struct lane *lane)
{
	post_all_receives(lane);
	qp_move(lane->queues->qps[0], IBV_QPS_ERR);
	deliver(lane);
}

static void flush_sends(struct lane *lane)
{
	qp_move(lane->queues->qps[0], IBV_QPS_ERR);
	deliver(lane);
}

/* A QP fails only once, and a burst of QPs would time cache misses. So flushes are relabelled. */
static void fail_sends(struct lane *lane)
{
	const struct cq *cq = lane->queues->cqs[SEND_CQ];

	flush_sends(lane);
	for (uint32_t position = cq->due - lane->cqes_due[SEND_CQ]; position != cq->due; position++)
		((struct mlx5_err_cqe *)cq_entry(cq, position))->syndrome =
			MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
}

/* The receives that fill the SRQ stand for those of the plan, which are all alike. */
static void deliver_to_full_srq(struct lane *lane)
{
	fill_srq(lane);
	lane->next_receive = lane->end_of_receives;
	deliver(lane);
}

static void deliver_and_rewind(struct lane *lane)
{
	deliver(lane);
	lane_rewind(lane);
}

static const struct role roles[] = {
	[POST_SENDS] = { post_all_receives, post_sends, .passes = 1 },
	[POST_TO_FULL] = { post_all_sends, post_to_full, .passes = 1 },
	[POST_RECEIVES] = { prepare_nothing, post_receives, .passes = 1 },
	[POST_TAGS] = { prepare_nothing, post_receives, .passes = 1 },
	[ARM_CQ] = { prepare_nothing, arm_cq, .passes = 0 },
	[POLL_EMPTY] = { prepare_nothing, poll_empty, .passes = 0 },
	[POLL_SENDS] = { deliver, poll_send_cq, .passes = 1 },
	[POLL_RECEIVES] = { deliver, poll_receive_cq, .passes = 1 },
	[POLL_FLUSHED] = { flush_receives, poll_errors, .passes = 1 },
	[POLL_FLUSHED_SENDS] = { flush_sends, poll_errors, .passes = 1 },
	[POLL_FAILED] = { fail_sends, poll_errors, .passes = 1 },
	[POLL_TAGS] = { deliver, poll_tags, .passes = 1 },
	[POLL_MIXED] = { deliver, poll_receive_cq, .passes = 1 },
	[SERVE_RPCS] = { deliver_and_rewind, serve_rpcs, .passes = 2 },
	[REFILL_SRQ] = { deliver_to_full_srq, refill_srq, .passes = 1 },
	[POST_BESIDE_POLL] = { deliver_and_rewind, post_sends, .passes = 2, .never_polls = true },
};

const struct role *role_of(const struct row *row, int thread)
{
	static const struct role poller = { prepare_nothing, poll_send_cq, .passes = 0 };

	return row->workload == POST_BESIDE_POLL && thread ? &poller : &roles[row->workload];
}

int lead_in_operations(const struct row *row)
{
	if (row->depth)
		return row->queues;
	return row_has_tags(row) ? TAGS_LEAD_IN : LEAD_IN;
}

int timed_operations(const struct row *row)
{
	if (row_has_tags(row))
		return TAGS_TIMED;
	if (row->depth)
		return (row->depth - 1) * row->queues;
	if (row->workload == POLL_EMPTY)
		return row->threads > 1 ? TIMED_EMPTY_POLLS_BY_THREAD : TIMED_EMPTY_POLLS;
	if (row->threads == 1)
		return TIMED;
	return POSTED_BY_THREADS / row->threads / MAX_BATCH * MAX_BATCH - LEAD_IN;
}

int planned_requests(const struct row *row)
{
	if (row->workload == POST_TO_FULL)
		return USUAL_DEPTH;
	return roles[row->workload].passes ? lead_in_operations(row) + timed_operations(row) : 0;
}

int counted_operations(const struct row *row)
{
	if (row->mix == SHUFFLED)
		return COUNTED_IN_A_MIX;
	if (row->queues > 1 || row->signal_every > 1)
		return COUNTED;
	return MAX(COUNTED_IF_ALIKE, row->batch);
}
