/* The timed loops that poll or arm a CQ. */
#include "loops.h"
#include "post.h"

#include <limits.h>

enum {
	OUT_OF_ORDER = 8 /* messages that overtake each other on an SRQ */
};

/* What the application does with a completion. From NOTE_LENGTH on, each includes that one. */
enum reaction {
	NOTE_FLUSH, /* the wr_id of a request that must have been flushed */
	NOTE_FAILURE,
	NOTE_ID,
	NOTE_LENGTH, /* of a receive, which takes reading the opcode */
	NOTE_TAG,
	REPLACE, /* by the next request of the same kind */
	REPOST,	 /* to the SRQ */
	REFILL,	 /* the same, until it is full */
};

/* The state of a loop, kept apart from the lane so that it can live in registers. */
struct poller {
	struct ibv_cq_ex *cq;
	struct send_call *next_send;
	struct receive_call *next_receive;
	struct receive_call repost;
	uint64_t sum_of_ids;
	uint64_t bytes_received;
};

INLINE void check_status(enum ibv_wc_status status, enum reaction reaction)
{
	if (reaction >= NOTE_ID)
		check_completion(status);
	else if (status != (reaction == NOTE_FLUSH ? IBV_WC_WR_FLUSH_ERR : IBV_WC_REM_ACCESS_ERR))
		errx(EXIT_FAILURE, "a request did not fail as it must: %s",
		     ibv_wc_status_str(status));
}

INLINE void post_until_full(const struct receive_call *call)
{
	struct ibv_recv_wr *refused;
	int error;

	do
		error = ibv_post_srq_recv(call->srq, call->wr, &refused);
	while (!error);
	if (error != ENOMEM)
		errx(EXIT_FAILURE, "a post to a full SRQ returned %d", error);
}

INLINE void replace_receive(struct poller *poller, enum reaction reaction)
{
	if (reaction == REPLACE)
		post_receive(poller->next_receive++, false);
	else if (reaction == REPOST)
		post_receive(&poller->repost, true);
	else if (reaction == REFILL)
		post_until_full(&poller->repost);
}

INLINE void check_tag(struct ibv_cq_ex *cq)
{
	struct ibv_wc_tm_info info;

	ibv_wc_read_tm_info(cq, &info);
	if (info.tag != TAG)
		errx(EXIT_FAILURE, "a completion has the wrong tag");
}

INLINE void react_classic(struct poller *poller, const struct ibv_wc *wc, enum reaction reaction)
{
	check_status(wc->status, reaction);
	poller->sum_of_ids += wc->wr_id;
	if (reaction >= NOTE_LENGTH && wc->opcode & IBV_WC_RECV) {
		poller->bytes_received += wc->byte_len;
		replace_receive(poller, reaction);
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
		if (reaction == NOTE_TAG)
			check_tag(poller->cq);
		replace_receive(poller, reaction);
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

	if (reaction == REPOST || reaction == REFILL)
		poller.repost = lane->receives[0];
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
INLINE int poll_cq(struct lane *lane, enum cq_kind kind, int count, enum reaction reaction)
{
	struct ibv_cq_ex *cq = lane->queues->cqs[kind]->verbs;
	int batch = lane->row->batch;

	if (lane->row->extended)
		return batch == 1 ? poll_loop(lane, cq, count, true, 1, reaction)
				  : poll_loop(lane, cq, count, true, batch, reaction);
	return batch == 1 ? poll_loop(lane, cq, count, false, 1, reaction)
			  : poll_loop(lane, cq, count, false, batch, reaction);
}

int poll_send_cq(struct lane *lane, int count)
{
	return poll_cq(lane, SEND_CQ, count, NOTE_ID);
}

int poll_receive_cq(struct lane *lane, int count)
{
	return poll_cq(lane, RECEIVE_CQ, count, NOTE_LENGTH);
}

int poll_errors(struct lane *lane, int count)
{
	if (lane->row->workload == POLL_FAILED)
		return poll_cq(lane, SEND_CQ, count, NOTE_FAILURE);
	return poll_cq(lane, lane->row->workload == POLL_FLUSHED ? RECEIVE_CQ : SEND_CQ, count,
		       NOTE_FLUSH);
}

int poll_tags(struct lane *lane, int count)
{
	return poll_cq(lane, RECEIVE_CQ, count, NOTE_TAG);
}

void poll_leftovers(struct lane *lane)
{
	if (row_fails(lane->row))
		poll_errors(lane, INT_MAX);
	poll_receive_cq(lane, INT_MAX);
	if (lane->queues->cqs[SEND_CQ])
		poll_send_cq(lane, INT_MAX);
	if (lane->queues->cqs[LATE_CQ])
		poll_cq(lane, LATE_CQ, INT_MAX, NOTE_LENGTH);
}

/* The messages took turns between the CQs, so each few are polled in another order than they came.
 */
static int repost_out_of_order(struct lane *lane, int count)
{
	int done = 0;

	for (int i = 0; i < 2 * count / OUT_OF_ORDER; i++)
		done += poll_cq(lane, i % 2 ? LATE_CQ : RECEIVE_CQ, OUT_OF_ORDER / 2, REPOST);
	return done;
}

int refill_srq(struct lane *lane, int count)
{
	if (lane->row->out_of_order)
		return repost_out_of_order(lane, count);
	return poll_cq(lane, RECEIVE_CQ, count, REFILL);
}

void fill_srq(const struct lane *lane)
{
	post_until_full(lane->receives);
}

int serve_rpcs(struct lane *lane, int count)
{
	return poll_cq(lane, RECEIVE_CQ, count, REPLACE);
}

int poll_empty(struct lane *lane, int count)
{
	struct ibv_cq_ex *cq = lane->queues->cqs[SEND_CQ]->verbs;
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
	struct ibv_cq *cq = cq_verbs(lane->queues->cqs[SEND_CQ]);

	for (int i = 0; i < count; i++)
		MUST(ibv_req_notify_cq(cq, false));
	return count;
}
