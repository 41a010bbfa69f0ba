#include "mlx/provider/send/refusal.h"

#include <inttypes.h>

#include "mlx/provider/base/explain.h"
#include "mlx/provider/send/batch.h"

#define INVALID(format, ...) note_invalid("QP %#x: " format, sq_number(sq), ##__VA_ARGS__)

static const char *type_name(enum transport transport)
{
	switch (transport) {
	case TRANSPORT_RC:
		return "RC";
	case TRANSPORT_UC:
		return "UC";
	case TRANSPORT_XRC:
		return "XRC_SEND";
	case TRANSPORT_DC:
		return "DC";
	case TRANSPORT_RAW:
		return "RAW_PACKET";
	default:
		return "UD";
	}
}

static int explain_unready(const struct sq *sq)
{
	if (!sq->capacity)
		return note_invalid("QP %#x has no send queue: it was created with max_send_wr 0",
				    sq_number(sq));
	return note_invalid("QP %#x cannot send before it has reached the RTS state",
			    sq_number(sq));
}

static bool can_never_drain(struct sq *sq)
{
	uint32_t at = atomic_load(&sq->limit) - sq->capacity;

	/* A poller may have made room since. Tag lists signal elsewhere. */
	if (sq_has_room(sq, cursor_after(sq->head.cursor, sq->culprit)) ||
	    qp_of_sq(sq)->state == IBV_QPS_ERR || sq_takes(sq, OPCODE_TAG_LIST))
		return false;
	for (; at != sq->head.cursor; at = sq_info_at(sq, at)->end)
		if (sq_wqe_at(sq, at)->control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
			return false;
	return true;
}

static int explain_full(struct sq *sq)
{
	if (can_never_drain(sq))
		note(LOG_ERRORS,
		     "QP %#x: the send queue (max_send_wr %u) is full of unsignalled requests and can never drain; set IBV_SEND_SIGNALED on some",
		     sq_number(sq), requests_in(sq->capacity));
	sq->head_when_last_full = sq->head.cursor;
	return ENOMEM;
}

static int explain_opcode(const struct sq *sq, unsigned int opcode)
{
	const struct opcode *row =
		opcode < VERBS_OPCODES ? &opcodes[opcode] : &(const struct opcode){ 0 };

	/* Only an adapter without atomics lacks an opcode of its QP's type. */
	if (row->transports & sq->transport && row->header == HEADER_ATOMIC)
		return note_unsupported("QP %#x: this adapter has no atomics", sq_number(sq));
	return INVALID("opcode %s (%d) is not valid on a QP of type %s", row->name ?: "unknown",
		       (int)opcode, type_name(sq->transport));
}

static int explain_direct_opcode(const struct sq *sq, unsigned int opcode)
{
	static atomic_bool told[OPCODES];
	const struct opcode *row = &opcodes[opcode];

	if (!(row->transports & sq->transport))
		return INVALID("%s is not valid on a QP of type %s", row->name,
			       type_name(sq->transport));
	note_line(LOG_ERRORS, &told[opcode], "QP %#x was created without MLX5DV_QP_EX_WITH_%s",
		  sq_number(sq), row->name);
	return EINVAL;
}

static int explain_unfinished(const struct sq *sq)
{
	if (sq->batch.state & AWAITS_KEY_SETTERS)
		return INVALID("a key's configuration got fewer setters than its num_setters");
	if (!(sq->batch.state & AWAITS_DESTINATION))
		return INVALID("a request has no data; call ibv_wr_set_sge or the like");
	return INVALID("a request has no destination; call %s",
		       sq->transport == TRANSPORT_DC	? "mlx5dv_wr_set_dc_addr"
		       : sq->transport == TRANSPORT_XRC ? "ibv_wr_set_xrc_srqn"
							: "ibv_wr_set_ud_addr");
}

COLD int sq_explain(struct sq *sq, enum refusal refusal)
{
	uint64_t culprit = sq->culprit;

	/* Such a queue has no room, so it refuses everything for one reason or another. */
	if (!sq_is_ready(sq))
		return explain_unready(sq);
	switch (refusal) {
	case ACCEPTED:
		break;
	case QUEUE_FULL:
		return explain_full(sq);
	case LARGER_THAN_RING:
		return INVALID(
			"the request is larger than the whole send queue; name its operation in send_ops_flags");
	case LARGER_THAN_WQE:
		return INVALID("the request needs a WQE above the adapter's limit of %u bytes",
			       sq->most_ds * DS_SIZE);
	case BAD_OPCODE:
		return explain_opcode(sq, culprit);
	case BAD_DIRECT_OPCODE:
		return explain_direct_opcode(sq, culprit);
	case NO_CHECKSUMS:
		return INVALID("send_flags has IBV_SEND_IP_CSUM, which its port cannot do");
	case NULL_LSO_HEADER:
		return INVALID("tso.hdr is null");
	case BAD_LSO_HEADER_SIZE:
		return INVALID("tso.hdr_sz is %" PRIu64
			       "; it must be from %d to max_tso_header, %u",
			       culprit, SHORTEST_LSO_HEADER, sq->most_lso_header);
	case NULL_WINDOW:
		return INVALID("a bind's window (mw) or region (mr) is null");
	case WINDOW_TOO_LONG:
		note(LOG_ERRORS, "QP %#x: a bind's length is %" PRIu64 "; the limit is %llu",
		     sq_number(sq), culprit, LONGEST_WINDOW);
		return EOPNOTSUPP;
	case NO_DC_ADDRESS:
		return INVALID("ibv_post_send cannot name a DC target; use ibv_wr_*");
	case NULL_ADDRESS_HANDLE:
		return INVALID("the request's ah is null; a datagram needs an address handle");
	case NULL_SGE_LIST:
		return INVALID("num_sge is %zd but sg_list is null", (ssize_t)culprit);
	case TOO_MANY_SGES:
		return INVALID("num_sge is %zd; max_send_sge is %u", (ssize_t)culprit,
			       sq->most_sges);
	case SGE_TOO_LONG:
		return INVALID("an SGE's length is %" PRIu64 "; the limit is %u", culprit,
			       SEGMENT_MOST_BYTES);
	case INLINE_FETCH:
		return INVALID("a read or an atomic cannot be inline (IBV_SEND_INLINE)");
	case INLINE_TOO_LONG:
		return INVALID("%" PRIu64 " bytes are inline; max_inline_data is %u", culprit,
			       sq->most_inline);
	case NULL_INLINE_DATA:
		return INVALID(
			"inline data has the address 0; it needs a pointer, not an offset into a region");
	case RESULT_TOO_SHORT:
		return INVALID("an atomic's SGE has length %" PRIu64 "; it needs %u bytes", culprit,
			       ATOMIC_BYTES);
	case LSO_PAYLOAD_TOO_LONG:
		return INVALID("the TSO payload is %" PRIu64 " bytes; max_tso is %u", culprit,
			       sq->most_lso_payload);
	case EMPTY_FRAME:
		return INVALID("the frame to send is empty");
	case NO_FRAME_HEADER:
		return INVALID("the adapter needs the frame's first %" PRIu64
			       " bytes in the WQE, but it is shorter or at address 0",
			       culprit);
	case UNFINISHED_REQUEST:
		return explain_unfinished(sq);
	case UNAWAITED_PAYLOAD:
		return INVALID("data was set with no request that awaits any");
	case UNAWAITED_DESTINATION:
		return INVALID("a destination was set with no request that awaits one");
	}
	return 0;
}
