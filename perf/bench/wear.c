/* Sends a QP's requests to itself until both of its rings have gone round. */
#include "wear.h"

#include "support/completion.h"
#include "support/must.h"

enum {
	/* The send ring allows each request four blocks, and a short one takes only one. */
	SEND_LAPS = 4,
	ROUND = 64,
	MESSAGE_BYTES = 8,
};

static void reap(struct ibv_cq *cq, int count)
{
	struct ibv_wc completions[2 * ROUND];

	cq_wait(cq, POLL_CQ, count, completions);
	for (int i = 0; i < count; i++)
		check_completion(completions[i].status);
}

static void run_round(const struct testbed *testbed, struct ibv_qp *qp, bool with_receives)
{
	struct ibv_sge sge = { (uintptr_t)testbed->buffers->source, MESSAGE_BYTES,
			       testbed->mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *refused_receive;
	struct ibv_send_wr *refused_send;
	struct ibv_send_wr send = {
		.opcode = with_receives ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)testbed->buffers->target, testbed->mr->rkey },
	};

	for (int i = 0; i < ROUND; i++) {
		if (with_receives)
			MUST(ibv_post_recv(qp, &receive, &refused_receive));
		MUST(ibv_post_send(qp, &send, &refused_send));
	}
	testbed_run(testbed);
	reap(qp->send_cq, with_receives ? 2 * ROUND : ROUND);
}

void wear_in(const struct testbed *testbed, struct ibv_qp *qp, int depth)
{
	testbed_connect(testbed, qp, qp);
	for (int sent = 0; sent < SEND_LAPS * depth; sent += ROUND)
		run_round(testbed, qp, sent < depth);
}
