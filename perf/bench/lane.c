/* Draws up a lane's plans. */
#include "lane.h"

enum {
	SEED = 1
};

static int *shuffled_indices(int count, GRand *random)
{
	int *order = g_new0(int, count);

	for (int i = 0; i < count; i++) {
		int other = g_rand_int_range(random, 0, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

struct lane *lane_create(const struct testbed *testbed, struct queues *queues,
			 const struct row *row, int requests)
{
	struct lane *lane = g_new0(struct lane, 1);

	lane->row = row;
	lane->testbed = testbed;
	lane->queues = queues;
	lane->planned_requests = requests;
	lane->sends = g_new(struct send_call, requests);
	lane->receives = g_new(struct receive_call, requests);
	lane->random = g_rand_new_with_seed(SEED);
	requests_build(&lane->requests, testbed, queues, row, lane->random);
	lane->qp_order = shuffled_indices(row->queues, lane->random);
	return lane;
}

void lane_destroy(struct lane *lane)
{
	g_free(lane->qp_order);
	g_rand_free(lane->random);
	g_free(lane->receives);
	g_free(lane->sends);
	g_free(lane);
}

static int next_qp(struct lane *lane)
{
	lane->next_in_order = (lane->next_in_order + 1) % lane->row->queues;
	return lane->qp_order[lane->next_in_order];
}

static struct send_request *chain_at(struct lane *lane, int index)
{
	struct requests *requests = &lane->requests;
	int chain = row_send_chain(lane->row);

	if (lane->row->mix == SHUFFLED)
		index = chain * g_rand_int_range(lane->random, 0, requests->send_count / chain);
	return &requests->sends[index % requests->send_count];
}

static bool consumes_receive(const struct row *row, const struct ibv_send_wr *wr)
{
	/* No flow rule steers raw packets back to the QP. */
	if (row->qp_type == IBV_QPT_RAW_PACKET)
		return false;
	return wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM ||
	       wr->opcode == IBV_WR_SEND_WITH_INV || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static void expect(struct lane *lane, enum cq_kind cq, uint64_t wr_id)
{
	lane->cqes_due[cq]++;
	lane->due.completions++;
	lane->due.sum_of_ids += wr_id;
}

static void plan_send(struct lane *lane, struct ibv_qp *qp, struct send_request *request, int index)
{
	if (index % row_send_chain(lane->row) == 0) {
		struct send_call *call = lane->end_of_sends++;

		call->request = request;
		if (row_posts_extended(lane->row))
			call->qp_ex = ibv_qp_to_qp_ex(qp);
		else
			call->qp = qp;
	}
	if (request->wr.send_flags & IBV_SEND_SIGNALED)
		expect(lane, queues_send_cq(lane->queues), request->wr.wr_id);
}

static void plan_receive(struct lane *lane, int qp_index, const struct ibv_send_wr *send, int index)
{
	int link = index % row_receive_chain(lane->row);
	struct ibv_recv_wr *wr = &lane->requests.receives[link].wr;

	if (link == 0) {
		struct receive_call *call = lane->end_of_receives++;

		if (row_has_tags(lane->row))
			call->tag = lane->requests.tags;
		else
			call->wr = wr;
		if (lane->queues->srq)
			call->srq = lane->queues->srq;
		else
			call->qp = lane->queues->qps[qp_index];
	}
	expect(lane, queues_receive_cq(lane->queues, qp_index), wr->wr_id);
	if (row_fails(lane->row))
		return;
	for (int i = 0; i < send->num_sge; i++)
		lane->due.bytes_received += send->sg_list[i].length;
	lane->due.bytes_received += row_added_bytes(lane->row);
}

void lane_plan(struct lane *lane)
{
	int chain = MAX(row_send_chain(lane->row), row_receive_chain(lane->row));
	struct send_request *request = NULL;
	int qp_index = 0;

	lane->end_of_sends = lane->sends;
	lane->end_of_receives = lane->receives;
	lane->due = lane->seen = (struct tally){ 0 };
	memset(lane->cqes_due, 0, sizeof(lane->cqes_due));
	for (int i = 0; i < lane->planned_requests; i++) {
		request = request && request->wr.next ? request + 1 : chain_at(lane, i);
		if (i % chain == 0)
			qp_index = next_qp(lane);
		if (lane->row->workload != POLL_FLUSHED)
			plan_send(lane, lane->queues->qps[qp_index], request, i);
		if (consumes_receive(lane->row, &request->wr))
			plan_receive(lane, qp_index, &request->wr, i);
	}
	lane_rewind(lane);
}

void lane_rewind(struct lane *lane)
{
	lane->next_send = lane->sends;
	lane->next_receive = lane->receives;
	for (enum cq_kind kind = 0; kind < CQ_KINDS; kind++)
		if (lane->cqes_due[kind])
			lane->queues->cqs[kind]->due += lane->cqes_due[kind];
}

void lane_reseed(struct lane *lane)
{
	g_rand_set_seed(lane->random, SEED);
}
