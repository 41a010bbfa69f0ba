#include "generate.h"

#include "support/buffer.h"
#include "support/connect.h"

enum {
	RARELY = 32,
	SOMETIMES = 8,
	SEEDS = 1 << 16,
	/* Buffers start below this, which leaves room for the longest inline payload. */
	BUFFER_OFFSETS = MEMORY_SIZE / 2,
	LONGEST_SMALL_PAYLOAD = LARGEST_CQE / 2,
};

struct rig_plan generate_rig(struct choices *choices, uint32_t wrap)
{
	struct rig_plan plan = { .head_start = wrap - choose(choices, 40) };

	plan.cq_size = 1 + choose(choices, 40);
	plan.long_cqes = one_in(choices, 2);
	plan.wants_frame_headers = one_in(choices, 2);
	plan.callers_memory = one_in(choices, 2);
	plan.srq.max_wr = 1 + choose(choices, 40);
	plan.srq.max_sge = 1 + choose(choices, 5);
	return plan;
}

struct qp_plan generate_qp(struct choices *choices)
{
	static const enum ibv_qp_type types[] = {
		IBV_QPT_RC, IBV_QPT_RC,	      IBV_QPT_UC,
		IBV_QPT_UD, IBV_QPT_XRC_SEND, IBV_QPT_RAW_PACKET,
	};
	static const uint32_t sge_counts[] = { 1, 1, 2, 3, 4, 7, 16, 30 };
	static const uint32_t inline_sizes[] = { 0, 0, 12, 28, 64, 220, 500, 780 };
	struct qp_plan plan = { .type = CHOOSE_FROM(choices, types) };

	plan.cap.max_send_wr = 1 + choose(choices, 16);
	plan.cap.max_recv_wr = choose(choices, 16);
	plan.cap.max_send_sge = CHOOSE_FROM(choices, sge_counts);
	plan.cap.max_recv_sge = CHOOSE_FROM(choices, sge_counts);
	plan.cap.max_inline_data = CHOOSE_FROM(choices, inline_sizes);
	/* With fewer operations named, blocks can run out before requests do. */
	plan.send_ops = send_ops_of(plan.type);
	if (one_in(choices, 2))
		plan.send_ops &= IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE;
	plan.signal_all = one_in(choices, 2);
	plan.uses_srq = (plan.type == IBV_QPT_RC || plan.type == IBV_QPT_UD) && one_in(choices, 2);
	plan.underlay = plan.type == IBV_QPT_UD && one_in(choices, 2);
	plan.out_of_order = plan.type != IBV_QPT_RAW_PACKET && !plan.underlay && one_in(choices, 4);
	return plan;
}

struct cqe_plan generate_cqe(struct choices *choices, const struct rig_qp *qp)
{
	static const uint8_t scatters[] = { 0, MLX5_INLINE_SCATTER_32, MLX5_INLINE_SCATTER_64 };
	struct cqe_plan plan = { .junk_seed = choose(choices, SEEDS) };

	plan.receive_kind = MLX5_CQE_RESP_WR_IMM + choose(choices, 4);
	plan.scatter = CHOOSE_FROM(choices, scatters);
	plan.byte_count = one_in(choices, SOMETIMES) ? choose_bytes(choices, sizeof(uint32_t))
						     : choose(choices, LONGEST_SMALL_PAYLOAD + 2);
	if (qp->receiver->srq || qp->receiver->out_of_order)
		plan.receives_skipped = choose(choices, 4);
	if (one_in(choices, RARELY)) {
		plan.syndrome = choose(choices, one_in(choices, SOMETIMES) ? UINT8_MAX + 1 : 0x24);
		plan.vendor_syndrome = choose(choices, UINT8_MAX + 1);
	} else if (one_in(choices, RARELY)) {
		plan.syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	} else if (one_in(choices, RARELY)) {
		plan.syndrome = MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR;
		plan.vendor_syndrome = MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT;
	}
	return plan;
}

static uint32_t generate_length(struct choices *choices, uint32_t limit)
{
	const uint32_t edges[] = {
		0,  0,	0,	   3,	  4,	     7,		8,	  17,
		18, 19, limit - 1, limit, limit + 1, INT32_MAX, 1U << 31, UINT32_MAX,
	};

	if (one_in(choices, SOMETIMES))
		return CHOOSE_FROM(choices, edges);
	return 1 + choose(choices, MAX(limit, LONGEST_SMALL_PAYLOAD));
}

/* Returns their number. `bytes` is a total that is worth coming close to. */
static int generate_sges(struct choices *choices, struct rig *rig, uint32_t most, uint32_t bytes,
			 struct ibv_sge *sges)
{
	int count = one_in(choices, 3) ? choose(choices, MIN(most + 1, MOST_SGES) + 1) : 1;

	for (int i = 0; i < count; i++) {
		sges[i].addr = (uintptr_t)&rig->poller.memory[choose(choices, BUFFER_OFFSETS)];
		sges[i].length = generate_length(choices, bytes / count);
		sges[i].lkey = one_in(choices, RARELY) ? NULL_KEY : 0x12345600 + i;
	}
	return count;
}

/* Mistakes that only the interfaces with an sg_list can make. */
static void spoil_list(struct choices *choices, struct ibv_sge **list, int *count)
{
	static const int wild_counts[] = { -1, INT32_MIN, INT32_MAX, UINT8_MAX + 2 };

	if (!one_in(choices, RARELY))
		return;
	if (one_in(choices, 2))
		*list = NULL;
	else
		*count = CHOOSE_FROM(choices, wild_counts);
}

static enum ibv_wr_opcode generate_opcode(struct choices *choices, enum ibv_qp_type type,
					  enum post_api api)
{
	unsigned int opcode = choose(choices, IBV_WR_TSO + 1);

	if (one_in(choices, RARELY))
		return api == POST_SEND && one_in(choices, 2) ? choose_bytes(choices, 4) : opcode;
	return send_ops_of(type) >> opcode & 1 ? opcode : IBV_WR_SEND;
}

static void generate_operands(struct choices *choices, struct rig *rig, enum ibv_qp_type type,
			      struct ibv_send_wr *wr)
{
	static struct ibv_mw window = { .rkey = 0x76543210, .type = IBV_MW_TYPE_2 };
	static struct ibv_mr region = { .lkey = 0x01234567 };

	if (type == IBV_QPT_UD)
		wr->wr.ud.ah = one_in(choices, RARELY) ? NULL : rig->ah;
	if (wr->opcode == IBV_WR_BIND_MW) {
		wr->bind_mw.mw = one_in(choices, RARELY) ? NULL : &window;
		wr->bind_mw.bind_info.mr = &region;
		wr->bind_mw.bind_info.length = choose(choices, 4);
	} else if (wr->opcode == IBV_WR_TSO) {
		wr->tso.hdr = rig->poller.memory;
		wr->tso.hdr_sz = choose(choices, MOST_TSO_HEADER_BYTES + 2);
	}
}

static void generate_send(struct choices *choices, struct rig *rig, const struct sender *sender,
			  enum post_api api, struct ibv_send_wr *wr, struct ibv_sge *sges)
{
	const struct ibv_qp_cap *cap = &sender->next.cap;

	/* Junk serves for keys, addresses and the like, and must not matter where it is unused. */
	pattern_fill(wr, sizeof(*wr), choose(choices, SEEDS));
	wr->opcode = generate_opcode(choices, sender->qp->qp_type, api);
	wr->send_flags = choose(choices, IBV_SEND_IP_CSUM << 1);
	if (fetches_data(wr->opcode) && !one_in(choices, RARELY))
		wr->send_flags &= ~IBV_SEND_INLINE;
	wr->sg_list = sges;
	wr->num_sge = generate_sges(choices, rig, cap->max_send_sge, cap->max_inline_data, sges);
	if (api == POST_SEND)
		spoil_list(choices, &wr->sg_list, &wr->num_sge);
	generate_operands(choices, rig, sender->qp->qp_type, wr);
}

static size_t generate_chain_length(struct choices *choices)
{
	return one_in(choices, 2) ? 1 + choose(choices, LONGEST_CHAIN) : 1;
}

void generate_sends(struct choices *choices, struct rig *rig, const struct sender *sender,
		    enum post_api api, struct send_chain *chain)
{
	size_t length = generate_chain_length(choices);

	for (size_t i = 0; i < length; i++) {
		generate_send(choices, rig, sender, api, &chain->wrs[i], chain->sges[i]);
		chain->wrs[i].next = i + 1 < length ? &chain->wrs[i + 1] : NULL;
	}
}

void generate_receives(struct choices *choices, struct rig *rig, const struct receiver *receiver,
		       struct receive_chain *chain)
{
	size_t length = generate_chain_length(choices);

	for (size_t i = 0; i < length; i++) {
		struct ibv_recv_wr *wr = &chain->wrs[i];

		pattern_fill(wr, sizeof(*wr), choose(choices, SEEDS));
		wr->next = i + 1 < length ? wr + 1 : NULL;
		wr->sg_list = chain->sges[i];
		wr->num_sge = generate_sges(choices, rig, receiver->most_sges,
					    LONGEST_SMALL_PAYLOAD, wr->sg_list);
		spoil_list(choices, &wr->sg_list, &wr->num_sge);
	}
}
