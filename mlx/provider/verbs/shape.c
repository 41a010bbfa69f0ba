#include "mlx/provider/verbs/shape.h"

#include <inttypes.h>

#include "mlx/provider/queue/key_change.h"
#include "mlx/provider/queue/request.h"

/* IBV_QP_EX_WITH_* has the same bit for each operation as these. */
#define SENDS (OPCODE_BIT(SEND) | OPCODE_BIT(SEND_WITH_IMM))
#define WRITES (OPCODE_BIT(RDMA_WRITE) | OPCODE_BIT(RDMA_WRITE_WITH_IMM))
#define ATOMICS (OPCODE_BIT(ATOMIC_CMP_AND_SWP) | OPCODE_BIT(ATOMIC_FETCH_AND_ADD))
#define KEY_CHANGES (OPCODE_BIT(LOCAL_INV) | OPCODE_BIT(BIND_MW))
#define UC_OPCODES (SENDS | WRITES | KEY_CHANGES | OPCODE_BIT(SEND_WITH_INV))
#define RC_OPCODES (UC_OPCODES | ATOMICS | OPCODE_BIT(RDMA_READ))
static_assert(OPCODE_BIT(RDMA_WRITE) == IBV_QP_EX_WITH_RDMA_WRITE &&
		      OPCODE_BIT(TSO) == IBV_QP_EX_WITH_TSO,
	      "send_ops_flags is a set of opcodes");

static int choose_transport(const struct ibv_qp_init_attr_ex *attr,
			    const struct qp_options *options, struct sq_shape *shape)
{
	bool underlay = attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS &&
			attr->create_flags & IBV_QP_CREATE_SOURCE_QPN;

	switch (attr->qp_type) {
	case IBV_QPT_RC:
	case IBV_QPT_UC:
		shape->transport = CONNECTED;
		shape->opcodes = attr->qp_type == IBV_QPT_RC ? RC_OPCODES : UC_OPCODES;
		break;
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
		shape->transport = XRC;
		shape->opcodes = RC_OPCODES;
		break;
	case IBV_QPT_UD:
		shape->transport = underlay ? UNDERLAY : DATAGRAM;
		shape->opcodes = underlay ? OPCODE_BIT(SEND) : SENDS;
		return 0;
	case IBV_QPT_RAW_PACKET:
		shape->transport = ETHERNET;
		shape->opcodes = OPCODE_BIT(SEND) | OPCODE_BIT(TSO);
		break;
	case IBV_QPT_DRIVER:
		if (!(options->flags & MLX5_QP_FLAG_TYPE_DCI))
			return invalid(
				"only mlx5dv_create_qp, given a dc_type, makes QPs of type IBV_QPT_DRIVER");
		shape->transport = DYNAMIC;
		shape->opcodes = RC_OPCODES;
		break;
	default:
		return invalid("a QP's qp_type is %d, which is no type that we have",
			       attr->qp_type);
	}
	return underlay ? invalid("only a UD QP can have IBV_QP_CREATE_SOURCE_QPN") : 0;
}

/* The units before the payload, for the longest of these operations. */
static unsigned int overhead_units(enum transport transport, uint64_t opcodes)
{
	unsigned int units = 1;

	if (opcodes & KEY_CHANGES)
		units += KEY_CHANGE_MOST_UNITS;
	else if (opcodes & ATOMICS)
		units += 2;
	else if (opcodes & (WRITES | OPCODE_BIT(RDMA_READ)))
		units += 1;
	/* Whatever part of a frame goes into the WQE, there is room for a whole L2 header. */
	return units + transport_units(transport, L2_HEADER_SIZE);
}

static int size_ring(const struct context *context, const struct ibv_qp_cap *cap,
		     unsigned int overhead, uint64_t opcodes, struct sq_shape *shape)
{
	uint32_t largest =
		smaller(context->features.max_sq_desc_sz / UNIT_SIZE, WQE_MOST_UNITS + 1);
	uint32_t most_blocks = smaller(context->features.max_send_wqebb, SQ_MOST_BLOCKS);
	uint64_t header = overhead + round_up(shape->most_tso_header, UNIT_SIZE) / UNIT_SIZE;
	/* A key change has no payload, which leaves the size field room for the last unit. */
	uint32_t usable = opcodes & KEY_CHANGES ? largest : smaller(largest, WQE_MOST_UNITS);
	uint32_t most_inline = (usable - overhead) * UNIT_SIZE - INLINE_COUNT_SIZE;
	uint64_t blocks;

	if (cap->max_inline_data > most_inline) {
		explain(LOG_VERBOSE, "a QP's max_inline_data is %u; the limit for its type is %u",
			cap->max_inline_data, most_inline);
		return EINVAL;
	}
	if (header + cap->max_send_sge > usable)
		return invalid("a QP's max_send_sge is %u; the limit for its type%s is %d",
			       cap->max_send_sge,
			       shape->most_tso_header ? " and max_tso_header" : "",
			       (int)(usable - header));
	blocks = blocks_for(
		larger(header + cap->max_send_sge,
		       cap->max_inline_data ? overhead + inline_units(cap->max_inline_data) : 0));
	assume(blocks);
	if (cap->max_send_wr * blocks > most_blocks)
		return invalid(
			"a QP's max_send_wr is %u; with its max_send_sge and max_inline_data a request takes %" PRIu64
			" bytes, and the limit is %" PRIu64,
			cap->max_send_wr, blocks * BLOCK_SIZE, most_blocks / blocks);

	shape->blocks = ceil_power_of_two(cap->max_send_wr * blocks);
	shape->requests = shape->blocks / blocks;
	shape->most_units = smaller(largest, WQE_MOST_UNITS);
	shape->most_sges = cap->max_send_sge;
	shape->most_inline = smaller(
		larger((blocks * UNITS_PER_BLOCK - overhead) * UNIT_SIZE, INLINE_COUNT_SIZE) -
			INLINE_COUNT_SIZE,
		most_inline);
	return 0;
}

int shape_send_queue(const struct context *context, const struct ibv_qp_init_attr_ex *attr,
		     const struct qp_options *options, bool signatures, struct sq_shape *shape)
{
	uint64_t named;
	int error;

	*shape = (struct sq_shape){
		.signal_all = attr->sq_sig_all,
		.signatures = signatures,
		.no_blueflame = context->settings.no_blueflame,
		.flame_without_inline = context->settings.blueflame_without_inline,
	};
	error = choose_transport(attr, options, shape);
	if (error)
		return error;
	if (context->limits.orig_attr.atomic_cap == IBV_ATOMIC_NONE)
		shape->opcodes &= ~ATOMICS;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_MAX_TSO_HEADER) {
		if (shape->transport != ETHERNET)
			return invalid("only a raw packet QP can have max_tso_header");
		shape->most_tso_header = attr->max_tso_header;
	}
	if (context->features.eth_min_inline != MLX5_USER_INLINE_MODE_NONE)
		shape->frame_header_size = L2_HEADER_SIZE;

	/* The ring is sized for the named operations. Others work too, as far as they fit. */
	named = shape->opcodes;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		named = attr->send_ops_flags;
		if (named & ~(uint64_t)shape->opcodes || shape->transport == UNDERLAY ||
		    attr->qp_type == IBV_QPT_XRC_RECV)
			return unsupported("a QP's send_ops_flags is %#" PRIx64
					   ", which its type cannot do",
					   named);
	}
	if (options->configures_keys)
		named |= KEY_CHANGES;
	if (!attr->cap.max_send_wr)
		return 0;
	return size_ring(context, &attr->cap, overhead_units(shape->transport, named), named,
			 shape);
}

/* Each slot starts with `leading` units that are no data segments. */
static int size_slots(const struct context *context, uint32_t sges, unsigned int leading,
		      struct rq_shape *shape)
{
	uint32_t most = smaller(context->features.max_rq_desc_sz / UNIT_SIZE, 128) - leading;

	if (sges > most)
		return invalid("a receive queue's max_recv_sge or max_sge is %u; the limit is %u",
			       sges, most);
	shape->slot_shift = ceil_log2((larger(sges, 1) + leading) * UNIT_SIZE);
	shape->most_sges = (1U << shape->slot_shift) / UNIT_SIZE - leading;
	return 0;
}

int shape_receive_queue(const struct context *context, const struct receive_order *order,
			struct rq_shape *shape)
{
	unsigned int spread = order->out_of_order && order->receives > 1 ? OUT_OF_ORDER_SPREAD : 1;
	uint32_t most = context->features.max_recv_wr / spread;
	int error;

	*shape = (struct rq_shape){ .kind = RQ_OWN, .signatures = order->signatures };
	if (!order->receives)
		return 0;
	if (order->receives > most)
		return invalid("a receive queue's max_recv_wr or max_wr is %u; the limit is %u",
			       order->receives, most);
	error = size_slots(context, order->sges, order->signatures + order->striding, shape);
	/* The send ring follows, and must start on a block. */
	shape->slots = larger(ceil_power_of_two(order->receives) * spread,
			      BLOCK_SIZE >> shape->slot_shift);
	/* That may have made several slots out of one, and those can complete out of order too. */
	if (order->out_of_order && shape->slots > 1) {
		shape->kind = RQ_OWN_UNORDERED;
		shape->spare_slots = shape->slots - shape->slots / OUT_OF_ORDER_SPREAD;
	}
	return error;
}

int shape_shared_queue(const struct context *context, const struct ibv_srq_attr *attr,
		       struct rq_shape *shape, uint32_t *in_use)
{
	uint32_t most = smaller(context->features.max_srq_recv_wr, UINT16_MAX + 1);
	uint64_t with_spares = 2ULL * attr->max_wr + 1;

	*shape = (struct rq_shape){ .kind = RQ_SHARED };
	/* One slot is always linked but not posted. */
	if (attr->max_wr >= most)
		return invalid("an SRQ's max_wr is %u; the limit is %u", attr->max_wr, most - 1);
	*in_use = ceil_power_of_two(attr->max_wr + 1ULL);
	shape->slots = with_spares <= most ? ceil_power_of_two(with_spares) : *in_use;
	return size_slots(context, attr->max_sge, 1, shape);
}
