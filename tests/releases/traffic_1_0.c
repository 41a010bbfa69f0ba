/*
 * Moves RC and UD traffic between the first two devices through the IBVERBS_1.0 symbols alone, and
 * checks every byte and completion. The library copies each request into today's layout, so the
 * provider gets requests whose other members are whatever was on the stack.
 */
#include <stdio.h>

#include "support/buffer.h"
#include "support/completion.h"
#include "support/connect.h"
#include "support/must.h"
#include "verbs_1_0.h"

enum {
	PORT = 1,
	DEPTH = 16,
	ROUNDS = 3 * DEPTH, /* past the end of every ring */
	LONGEST = 1000,
	GRH_SIZE = sizeof(struct ibv_grh),
	IMMEDIATE = 0x0a0b0c0d,
};

/* Its halves differ, so that a request copied with the wrong padding shows. */
#define WR_ID(round) (0x1122334400000000ULL + (round))

#define CHECK(condition) MUST((condition) ? 0 : EBADMSG)

struct side {
	struct old_context *context;
	struct old_pd *pd;
	struct old_cq *cq;
	struct old_qp *qp;
	struct old_mr *mr;
	struct adapter port; /* only what connection_attr reads */
	uint8_t bytes[GRH_SIZE + LONGEST];
};

static void side_open(struct side *side, struct old_device *device, enum ibv_qp_type type)
{
	struct old_qp_shape shape = {
		.capacity = { .max_send_wr = DEPTH,
			      .max_recv_wr = DEPTH,
			      .max_send_sge = 1,
			      .max_recv_sge = 1 },
		.type = type,
	};

	*side = (struct side){ .context = MUST_GET(old_open_device(device)), .port.port = PORT };
	MUST(old_query_port(side->context, PORT, &side->port.port_attr));
	side->pd = MUST_GET(old_alloc_pd(side->context));
	side->mr = MUST_GET(old_reg_mr(side->pd, side->bytes, sizeof(side->bytes),
				       IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS));
	side->cq = MUST_GET(old_create_cq(side->context, DEPTH, NULL, NULL, 0));
	shape.sends_to = shape.receives_to = side->cq;
	side->qp = MUST_GET(old_create_qp(side->pd, &shape));
}

static void side_close(struct side *side)
{
	MUST(old_destroy_qp(side->qp));
	MUST(old_destroy_cq(side->cq));
	MUST(old_dereg_mr(side->mr));
	MUST(old_dealloc_pd(side->pd));
	MUST(old_close_device(side->context));
}

static void side_connect(struct side *side, const struct side *peer, enum ibv_qp_type type)
{
	struct ibv_qp_attr attr = connection_attr(&side->port, &peer->port, peer->qp->number);

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		MUST(old_modify_qp(side->qp, &attr, mask_to_reach(type, attr.qp_state)));
}

static struct ibv_wc completion(struct side *side, uint64_t wr_id, enum ibv_wc_opcode opcode)
{
	unsigned int rounds = 0;
	struct ibv_wc wc;
	int polled;

	while (!(polled = side->context->poll_cq(side->cq, 1, &wc)))
		wait_for_adapter(&rounds);
	CHECK(polled == 1 && wc.status == IBV_WC_SUCCESS);
	CHECK(wc.wr_id == wr_id && wc.opcode == opcode && wc.qp_num == side->qp->number);
	return wc;
}

static void post_receive(struct side *side, uint64_t wr_id)
{
	struct ibv_sge sge = { (uintptr_t)side->bytes, sizeof(side->bytes), side->mr->lkey };
	struct old_receive wr = { .id = wr_id, .sges = &sge, .sge_count = 1 }, *refused;

	memset(side->bytes, BLANK, sizeof(side->bytes));
	MUST(side->context->post_recv(side->qp, &wr, &refused));
}

static void post_send(struct side *side, struct old_send wr, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)side->bytes, length, side->mr->lkey };
	struct old_send *refused;

	wr.sges = &sge;
	wr.sge_count = 1;
	wr.flags = IBV_SEND_SIGNALED;
	wr.immediate = htobe32(IMMEDIATE);
	MUST(side->context->post_send(side->qp, &wr, &refused));
}

/* `wr` says how the message travels, and `offset` where in the peer's buffer it must land. */
static void exchange(struct side *from, struct side *to, struct old_send wr, size_t offset)
{
	bool writes = wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;

	for (uint32_t round = 1; round <= ROUNDS; round++) {
		uint32_t length = round * LONGEST / ROUNDS;
		size_t end = offset + length;
		struct ibv_wc wc;

		wr.id = WR_ID(round);
		pattern_fill(from->bytes, length, round);
		post_receive(to, ~wr.id);
		post_send(from, wr, length);
		completion(from, wr.id, writes ? IBV_WC_RDMA_WRITE : IBV_WC_SEND);
		wc = completion(to, ~wr.id, writes ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
		CHECK(wc.byte_len == end && be32toh(wc.imm_data) == IMMEDIATE);
		CHECK(pattern_span(to->bytes + offset, length, round) == length);
		CHECK(blank_span(to->bytes + end, sizeof(to->bytes) - end) ==
		      sizeof(to->bytes) - end);
	}
}

static void reliable_traffic(struct side *from, struct side *to)
{
	struct old_send wr = { .memory = { (uintptr_t)to->bytes, to->mr->rkey } };

	wr.opcode = IBV_WR_SEND_WITH_IMM;
	exchange(from, to, wr, 0);
	wr.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	exchange(from, to, wr, 0);

	wr.opcode = IBV_WR_RDMA_READ;
	pattern_fill(to->bytes, LONGEST, 0);
	post_send(from, wr, LONGEST);
	completion(from, wr.id, IBV_WC_RDMA_READ);
	CHECK(pattern_span(from->bytes, LONGEST, 0) == LONGEST);
}

static void datagram_traffic(struct side *from, struct side *to)
{
	struct ibv_ah_attr route = adapter_route(&from->port, &to->port);
	struct old_send wr = {
		.opcode = IBV_WR_SEND_WITH_IMM,
		.peer = { MUST_GET(old_create_ah(from->pd, &route)), to->qp->number, DEFAULT_QKEY },
	};

	exchange(from, to, wr, GRH_SIZE);
	MUST(old_destroy_ah(wr.peer.route));
}

static void run(struct old_device **devices, enum ibv_qp_type type,
		void (*traffic)(struct side *, struct side *))
{
	struct side from, to;

	side_open(&from, devices[0], type);
	side_open(&to, devices[1], type);
	side_connect(&from, &to, type);
	side_connect(&to, &from, type);
	traffic(&from, &to);
	side_close(&from);
	side_close(&to);
}

int main(void)
{
	int count;
	struct old_device **devices = MUST_GET(old_get_device_list(&count));

	if (count < 2)
		errx(EXIT_FAILURE, "this needs two devices, and there are %d", count);
	run(devices, IBV_QPT_RC, reliable_traffic);
	run(devices, IBV_QPT_UD, datagram_traffic);
	old_free_device_list(devices);
	printf("RC and UD traffic arrived intact in a %zu-bit program\n", 8 * sizeof(void *));
	return EXIT_SUCCESS;
}
