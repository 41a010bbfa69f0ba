/* The careful path up to the payload: checks a request's operation and writes its segments. */
#include "mlx/provider/queue/request.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/key_change.h"

const char *request_name(unsigned int opcode)
{
	static const char *const names[OPCODES_END] = {
		[IBV_WR_RDMA_WRITE] = "RDMA_WRITE",
		[IBV_WR_RDMA_WRITE_WITH_IMM] = "RDMA_WRITE_WITH_IMM",
		[IBV_WR_SEND] = "SEND",
		[IBV_WR_SEND_WITH_IMM] = "SEND_WITH_IMM",
		[IBV_WR_RDMA_READ] = "RDMA_READ",
		[IBV_WR_ATOMIC_CMP_AND_SWP] = "ATOMIC_CMP_AND_SWP",
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = "ATOMIC_FETCH_AND_ADD",
		[IBV_WR_LOCAL_INV] = "LOCAL_INV",
		[IBV_WR_BIND_MW] = "BIND_MW",
		[IBV_WR_SEND_WITH_INV] = "SEND_WITH_INV",
		[IBV_WR_TSO] = "TSO",
	};

	return opcode < OPCODES_END ? names[opcode] : "unknown";
}

static const char *type_name(enum ibv_qp_type type)
{
	static const char *const names[] = {
		[IBV_QPT_RC] = "RC",
		[IBV_QPT_UC] = "UC",
		[IBV_QPT_UD] = "UD",
		[IBV_QPT_RAW_PACKET] = "RAW_PACKET",
		[IBV_QPT_XRC_SEND] = "XRC_SEND",
	};

	if (type == IBV_QPT_DRIVER)
		return "DC";
	return type < COUNT(names) && names[type] ? names[type] : "other";
}

static bool carries_frames(const struct sq *sq)
{
	return sq->transport == ETHERNET || sq->transport == UNDERLAY;
}

static int check_operation(const struct sq *sq, const struct ibv_send_wr *wr)
{
	unsigned int opcode = wr->opcode;
	uint32_t qp = sq->qp->qp_num;

	if (!atomic_load_explicit(&sq->ready, memory_order_acquire))
		return sq_refuse_unready(sq);
	if (opcode >= OPCODES_END || !(sq->opcodes >> opcode & 1)) {
		/* Only an adapter without atomics has reads and lacks them. */
		if (is_atomic(opcode) && sq->opcodes & OPCODE_BIT(RDMA_READ))
			return note_unsupported("QP %#x: this adapter has no atomics", qp);
		return note_invalid("QP %#x: opcode %s (%d) is not valid on a QP of type %s", qp,
				    request_name(opcode), wr->opcode, type_name(sq->qp->qp_type));
	}
	if (carries_frames(sq) && wr->send_flags & sq->refused_flags)
		return note_invalid(
			"QP %#x: send_flags has IBV_SEND_IP_CSUM, which its port cannot do", qp);
	if (opcode == IBV_WR_TSO && !wr->tso.hdr)
		return note_invalid("QP %#x: tso.hdr is null", qp);
	if (opcode == IBV_WR_TSO && !tso_header_is_valid(sq, wr))
		return note_invalid(
			"QP %#x: tso.hdr_sz is %u; it must be from %d to max_tso_header, %u", qp,
			wr->tso.hdr_sz, SHORTEST_TSO_HEADER, sq->most_tso_header);
	return key_change_is_valid(wr) ? 0 : key_change_refuse(wr, qp);
}

/* Returns the units after the control segment. The frame's own headers come with the payload. */
static unsigned int put_frame_header(const struct sq *sq, union unit *wqe,
				     const struct ibv_send_wr *wr)
{
	bool checksums = wr->send_flags & IBV_SEND_IP_CSUM;

	if (wr->opcode == IBV_WR_TSO) {
		put_segmentation(wqe + 1, wr);
		return ethernet_units(wr->tso.hdr_sz);
	}
	if (sq->transport == UNDERLAY) {
		wqe[1 + DATAGRAM_UNITS] = (union unit){ 0 };
		put_ethernet(wqe + 2 + DATAGRAM_UNITS, checksums, 0, 0);
	} else {
		put_ethernet(wqe + 1, checksums, sq->frame_header_size, 0);
	}
	return transport_units(sq->transport, sq->frame_header_size);
}

static void put_header(const struct sq *sq, union unit *wqe, const struct ibv_send_wr *wr)
{
	unsigned int opcode = wr->opcode;
	unsigned int more_units = transport_units(sq->transport, sq->frame_header_size);
	__be32 immediate = immediate_of(wr, opcode);

	if (changes_a_key(opcode)) {
		struct key_change change = key_change_of(wr, opcode, sq->qp->qp_num);

		more_units = key_change_units(wr);
		immediate = change.key;
		put_key_change(wqe + 1, &change, more_units);
	} else if (has_remote_access(sq->transport)) {
		put_operation(wqe + 1 + more_units, wr, opcode, is_atomic(opcode));
	} else if (carries_frames(sq)) {
		more_units = put_frame_header(sq, wqe, wr);
	}
	put_request_control(sq, wqe, sq->head.cursor, opcode, more_units, wr->send_flags,
			    immediate);
}

static int put_destination(const struct sq *sq, union unit *wqe, const struct ibv_send_wr *wr)
{
	if (sq->transport == DYNAMIC)
		return note_invalid("QP %#x: ibv_post_send cannot name a DC target; use ibv_wr_*",
				    sq->qp->qp_num);
	if (sq->transport == XRC)
		put_xrc(wqe + 1, wr->qp_type.xrc.remote_srqn);
	if (sq->transport != DATAGRAM && sq->transport != UNDERLAY)
		return 0;
	if (!wr->wr.ud.ah)
		return note_invalid("QP %#x: wr.ud.ah is null; a datagram needs an address handle",
				    sq->qp->qp_num);
	put_datagram(wqe + 1, path_of(wr->wr.ud.ah), wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	return 0;
}

static int put_destination_and_payload(const struct sq *sq, union unit *wqe,
				       const struct ibv_send_wr *wr)
{
	const struct payload payload = {
		.sges = wr->sg_list,
		.count = (size_t)wr->num_sge,
		.inlined = has_inline(wr),
		.atomic_sges_are_words = true,
	};

	return put_destination(sq, wqe, wr) ?: request_add_payload(sq, wqe, &payload);
}

static int append(struct sq *sq, const struct ibv_send_wr *wr, bool whole)
{
	uint32_t start = sq->head.cursor;
	struct staging staging;
	union unit *wqe;
	int error = check_operation(sq, wr);

	if (error)
		return error;
	wqe = sq_building_site(sq, &staging);
	put_header(sq, wqe, wr);
	if (whole && !changes_a_key(wr->opcode))
		error = put_destination_and_payload(sq, wqe, wr);
	error = error ?: sq_append(sq, wqe, wr->wr_id);
	if (!error && changes_a_key(wr->opcode))
		advance_past_key_change(sq, start, sq->head.cursor, wr->opcode);
	return error;
}

int request_append(struct sq *sq, const struct ibv_send_wr *wr)
{
	return append(sq, wr, true);
}

int request_append_header(struct sq *sq, const struct ibv_send_wr *wr)
{
	return append(sq, wr, false);
}
