/* Uses queues with as little work for the adapter as will do. */
#include "harness/wear.h"

static void take_singly(struct ibv_cq *cq, int count)
{
	for (int i = 0; i < count; i++)
		expect_completion(cq, i, IBV_WC_SUCCESS);
}

static void send_empty_messages(struct link *link, int count)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED };

	for (int i = 0; i < count; i++)
		post_receive(&link->to, &(struct ibv_recv_wr){ .wr_id = i });
	for (; send.wr_id < (uint64_t)count; send.wr_id++)
		post_send(&link->from, &send);
	take_singly(link->from.cq, count);
	take_singly(link->to.cq, count);
}

void link_use(struct link *link, int uses)
{
	int depth = MIN(link->from.cap.max_send_wr, link->to.cap.max_recv_wr);

	for (int left = uses; left > 0; left -= depth)
		send_empty_messages(link, MIN(left, depth));
}

void link_wear(void *link)
{
	link_use(link, USES_FOR_BIAS);
}

void link_age(void *link)
{
	if (variant_has(WORN_QUEUES))
		link_wear(link);
}

void open_empty_batches(struct ibv_qp *qp, int count)
{
	struct ibv_qp_ex *builder = MUST_GET(ibv_qp_to_qp_ex(qp));

	while (count--) {
		ibv_wr_start(builder);
		ibv_wr_abort(builder);
	}
}
