/* Finishes a lane's plan and accounts for its completions. */
#include "delivery.h"
#include "loops.h"

#include "support/completion.h"

#include <limits.h>

/* A message that came before its tag was listed would not match it. */
static void confirm_tags(struct lane *lane)
{
	struct cq *cq = lane->queues->cqs[RECEIVE_CQ];

	testbed_run(lane->testbed);
	cq->due += lane->unconfirmed_tags;
	for (; lane->unconfirmed_tags; lane->unconfirmed_tags--) {
		struct ibv_wc completion;

		cq_wait(cq_verbs(cq), POLL_EXTENDED, 1, &completion);
		check_completion(completion.status);
	}
}

static void await_adapter(const struct queues *queues)
{
	for (enum cq_kind kind = 0; kind < CQ_KINDS; kind++)
		if (queues->cqs[kind])
			cq_await_due(queues->cqs[kind]);
}

/*
 * The model empties one QP after another, so it gets one request of each at a time: runs of
 * completions from one QP would be easier to poll than real traffic is.
 */
void deliver(struct lane *lane)
{
	const struct row *row = lane->row;

	post_receives(lane, INT_MAX);
	if (lane->unconfirmed_tags)
		confirm_tags(lane);
	do {
		post_sends(lane, row->queues > 1 ? row->queues * row_send_chain(row) : INT_MAX);
		testbed_run(lane->testbed);
	} while (lane->next_send < lane->end_of_sends);
	if (lane->testbed->site.device)
		await_adapter(lane->queues);
}

void tally_missing(struct tally *missing, const struct lane *lane, int passes)
{
	missing->completions += passes * lane->due.completions - lane->seen.completions;
	missing->sum_of_ids += passes * lane->due.sum_of_ids - lane->seen.sum_of_ids;
	missing->bytes_received += passes * lane->due.bytes_received - lane->seen.bytes_received;
}

void check_none_missing(struct tally missing)
{
	if (missing.completions)
		errx(EXIT_FAILURE, "the count of completions is off by %ld", -missing.completions);
	if (missing.sum_of_ids || missing.bytes_received)
		errx(EXIT_FAILURE, "a completion has the wrong wr_id or length");
}

void deliver_and_check(struct lane *lane)
{
	struct tally missing = { 0 };

	deliver(lane);
	poll_leftovers(lane);
	tally_missing(&missing, lane, 1);
	check_none_missing(missing);
}
