/* The timed loops that poll or arm a CQ. */
#include "loops.h"
#include "post.h"

#include <limits.h>

/* What the application does with a completion. From NOTE_ID on, each includes the one before. */
enum reaction {
	NOTE_FLUSH, /* the wr_id of a request that must have been flushed */
	NOTE_ID,
	NOTE_LENGTH, /* of a receive, which takes reading the opcode */
	REPLACE,     /* by the next request of the same kind */
};

/* The state of a loop, kept apart from the lane so that it can live in registers. */
struct poller {
	struct ibv_cq_ex *cq;
	struct send_call *next_send;
	struct receive_call *next_receive;
	uint64_t sum_of_ids;
	uint64_t bytes_received;
};

INLINE void check_status(enum ibv_wc_status status, enum reaction reaction)
{
	if (reaction != NOTE_FLUSH)
		check_completion(status);
	else if (status != IBV_WC_WR_FLUSH_ERR)
		errx(EXIT_FAILURE, "a request was not flushed: %s", ibv_wc_status_str(status));
}

INLINE void react_classic(struct poller *poller, const struct ibv_wc *wc, enum reaction reaction)
{
	check_status(wc->status, reaction);
	poller->sum_of_ids += wc->wr_id;
	if (reaction >= NOTE_LENGTH && wc->opcode & IBV_WC_RECV) {
		poller->bytes_received += wc->byte_len;
		if (reaction == REPLACE)
			post_receive(poller->next_receive++, false);
	} else if (reaction == REPLACE) {
		post_classic(poller->next_send++);
	}
}

INLINE void react_extended(struct poller *poller, enum reaction reaction)
{
	check_status(poller->cq->status, reaction);
	poller->sum_of_ids += poller->cq->wr_id;
	if (reaction >= NOTE_LENGTH && ibv_wc_read_opcode(poller->cq) & IBV_WC_RECV) {
		poller->bytes_received += ibv_wc_read_byte_len(poller->cq);
		if (reaction == REPLACE)
			post_receive(poller->next_receive++, false);
	} else if (reaction == REPLACE) {
		post_any_extended(poller->next_send++);
	}
}

INLINE int poll_classic(struct poller *poller, int batch, enum reaction reaction)
{
	struct ibv_wc completions[MAX_BATCH];
	int found = ibv_poll_cq(ibv_cq_ex_to_cq(poller->cq), batch, completions);

	if (found <= 0)
		return 0;
	if (batch == 1)
		found = 1; /* as it must be: this lets the compiler drop the loop */
	for (int i = 0; i < found; i++)
		react_classic(poller, &completions[i], reaction);
	return found;
}

INLINE int poll_extended(struct poller *poller, int batch, enum reaction reaction)
{
	static struct ibv_poll_cq_attr no_options;
	int found = 0;

	if (ibv_start_poll(poller->cq, &no_options))
		return 0;
	do
		react_extended(poller, reaction);
	while (++found < batch && !ibv_next_poll(poller->cq));
	ibv_end_poll(poller->cq);
	return found;
}

INLINE int poll_loop(struct lane *lane, struct ibv_cq_ex *cq, int count, bool extended, int batch,
		     enum reaction reaction)
{
	struct poller poller = { .cq = cq,
				 .next_send = lane->next_send,
				 .next_receive = lane->next_receive };
	const struct send_call *first_send = lane->next_send;
	int completions = 0;

	while ((reaction == REPLACE ? poller.next_send - first_send : completions) < count) {
		int found = extended ? poll_extended(&poller, batch, reaction)
				     : poll_classic(&poller, batch, reaction);

		if (!found)
			break;
		completions += found;
	}
	lane->next_send = poller.next_send;
	lane->next_receive = poller.next_receive;
	lane->seen.completions += completions;
	lane->seen.sum_of_ids += poller.sum_of_ids;
	lane->seen.bytes_received += poller.bytes_received;
	return reaction == REPLACE ? poller.next_send - first_send : completions;
}

/* Makes the interface, and a batch of one, constants of the loop. */
INLINE int poll_cq(struct lane *lane, struct ibv_cq_ex *cq, int count, enum reaction reaction)
{
	int batch = lane->row->batch;

	if (lane->row->extended)
		return batch == 1 ? poll_loop(lane, cq, count, true, 1, reaction)
				  : poll_loop(lane, cq, count, true, batch, reaction);
	return batch == 1 ? poll_loop(lane, cq, count, false, 1, reaction)
			  : poll_loop(lane, cq, count, false, batch, reaction);
}

int poll_send_cq(struct lane *lane, int count)
{
	return poll_cq(lane, lane->queues->send_cq, count, NOTE_ID);
}

int poll_receive_cq(struct lane *lane, int count)
{
	return poll_cq(lane, lane->queues->receive_cq, count, NOTE_LENGTH);
}

int poll_flushed(struct lane *lane, int count)
{
	return poll_cq(lane, lane->queues->receive_cq, count, NOTE_FLUSH);
}

void poll_leftovers(struct lane *lane)
{
	if (lane->row->workload == POLL_FLUSHED)
		poll_flushed(lane, INT_MAX);
	/* Receives first: where the CQs are one, only that loop notes their lengths. */
	poll_receive_cq(lane, INT_MAX);
	poll_send_cq(lane, INT_MAX);
	if (lane->queues->late_cq)
		poll_cq(lane, lane->queues->late_cq, INT_MAX, NOTE_LENGTH);
}

int serve_rpcs(struct lane *lane, int count)
{
	return poll_cq(lane, lane->queues->receive_cq, count, REPLACE);
}

int poll_empty(struct lane *lane, int count)
{
	struct ibv_cq_ex *cq = lane->queues->send_cq;
	struct ibv_poll_cq_attr no_options = { 0 };
	struct ibv_wc completion;
	int left = count;

	if (lane->row->extended) {
		while (left && ibv_start_poll(cq, &no_options) == ENOENT)
			left--;
	} else {
		while (left && ibv_poll_cq(ibv_cq_ex_to_cq(cq), 1, &completion) == 0)
			left--;
	}
	return count - left;
}

int arm_cq(struct lane *lane, int count)
{
	struct ibv_cq *cq = ibv_cq_ex_to_cq(lane->queues->send_cq);

	for (int i = 0; i < count; i++)
		MUST(ibv_req_notify_cq(cq, false));
	return count;
}
