/*
 * Running the model before every few polls would leave the provider's code and tables cold as well
 * as the CQEs. So the model writes a whole burst, and this file hides it by inverting the owner
 * bits. It then plays the adapter: it gives a few CQEs their bits back and flushes just those from
 * the caches. What a provider prefetched before it was written is lost, as it would be to DMA.
 */
#include "arrivals.h"
#include "host.h"

struct arrivals {
	struct lane *lane;
	loop_function *poll;
	const struct cq *cq;
	uint32_t position; /* of the first hidden CQE */
};

static void invert_owners(const struct arrivals *arrivals, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		cq_entry(arrivals->cq, arrivals->position + i)->op_own ^= MLX5_CQE_OWNER_MASK;
}

/* All are written before any is flushed, or the CPU would fetch flushed neighbours back. */
static void arrive(struct arrivals *arrivals, uint32_t count)
{
	const struct mlx5dv_cq *ring = &arrivals->cq->ring;
	size_t slot = arrivals->position % ring->cqe_cnt;
	size_t before_end = MIN(count, ring->cqe_cnt - slot);

	invert_owners(arrivals, count);
	host_flush_lines((char *)ring->buf + slot * ring->cqe_size, before_end * ring->cqe_size);
	host_flush_lines(ring->buf, (count - before_end) * ring->cqe_size);
	arrivals->position += count;
}

/* The clock costs as much as several polls, so an empty interval is taken off. */
static int64_t time_one_arrival(struct arrivals *arrivals, int count)
{
	arrive(arrivals, count);

	int64_t before = host_nanoseconds();
	int64_t started = host_nanoseconds();
	int found = arrivals->poll(arrivals->lane, count);
	int64_t finished = host_nanoseconds();

	if (found != count)
		errx(EXIT_FAILURE, "%d CQEs arrived, but %d were polled", count, found);
	return (finished - started) - (started - before);
}

static int64_t time_completions(struct arrivals *arrivals, int count)
{
	int waiting = arrivals->lane->row->waiting;
	int64_t nanoseconds = 0;

	for (int left = count; left > 0; left -= waiting)
		nanoseconds += time_one_arrival(arrivals, MIN(left, waiting));
	return nanoseconds;
}

int64_t time_arrivals(struct lane *lane, loop_function *poll, int lead_in, int timed)
{
	enum cq_kind kind = lane->row->workload == POLL_SENDS ? SEND_CQ : RECEIVE_CQ;
	const struct cq *cq = lane->queues->cqs[kind];
	struct arrivals arrivals = { lane, poll, cq, cq->due - lane->cqes_due[kind] };

	invert_owners(&arrivals, lane->cqes_due[kind]);
	time_completions(&arrivals, lead_in);

	int64_t nanoseconds = time_completions(&arrivals, timed);

	arrive(&arrivals, cq->due - arrivals.position);
	return nanoseconds;
}
