/*
 * The quick path's WQE for an ibv_send_wr. Each function appends one at the head without telling
 * the adapter, or declines and leaves the head alone.
 */
#pragma once

#include "mlx/provider/path/payload.h"
#include "mlx/provider/queue/key_change.h"
#include "mlx/provider/queue/site.h"

INLINE bool is_plain_opcode(const struct sq *sq, unsigned int opcode)
{
	if (unlikely(opcode - first_plain_opcode(TRANSPORT) >= sq->plain_opcodes))
		return false;
	assume(opcode < PLAIN_OPCODES_END);
	return true;
}

INLINE void put_transport(union unit *at, const struct ibv_send_wr *wr)
{
	if (transport_is(XRC))
		put_xrc(at, wr->qp_type.xrc.remote_srqn);
	else if (transport_is(DATAGRAM))
		put_datagram(at, path_of(wr->wr.ud.ah), wr->wr.ud.remote_qpn,
			     wr->wr.ud.remote_qkey);
	else if (transport_is(ETHERNET))
		put_ethernet(at, wr->send_flags & IBV_SEND_IP_CSUM, FRAME_HEADER, 0);
}

/* Loading these a second time costs less than keeping them in registers. */
INLINE void read_again(struct quick_payload *payload, const struct ibv_send_wr *wr)
{
	if (payload->form == INLINE_BYTES) {
		payload->address = wr->sg_list->addr;
		payload->length = wr->sg_list->length;
	} else if (payload->form == SGE_LIST || payload->form == INLINE_SGES) {
		payload->sges = wr->sg_list;
		payload->count = (uint32_t)wr->num_sge;
	}
}

/* A transfer has a plain opcode, or is an atomic or a send with invalidate. */
INLINE bool measure_transfer(const struct sq *sq, const struct ibv_send_wr *wr, unsigned int opcode,
			     struct quick_payload *payload)
{
	return !port_refuses(sq, wr->send_flags) &&
	       (!transport_is(DATAGRAM) || likely(wr->wr.ud.ah)) &&
	       !(REMOTE_ACCESS && is_inline(payload) && unlikely(opcode == IBV_WR_RDMA_READ)) &&
	       measure_payload(sq, payload);
}

INLINE struct site append_measured(struct sq *sq, uint32_t cursor, const struct ibv_send_wr *wr,
				   unsigned int opcode, struct quick_payload payload, bool oversize)
{
	struct site site;

	payload.oversize = oversize;
	site = sq_claim(sq, cursor, blocks_with(header_size(opcode), &payload), &wr->wr_id);
	if (unlikely(!site.wqe))
		return site;
	put_request_control(sq, site.wqe, site.start, opcode, TRANSPORT_UNITS + payload.units,
			    wr->send_flags, immediate_of(wr, opcode));
	put_transport(site.wqe + 1, wr);
	if (REMOTE_ACCESS)
		put_operation(site.wqe + SHORT_HEADER, wr, opcode, is_atomic(opcode));
	read_again(&payload, wr);
	if (unlikely(!put_payload(site.wqe, header_size(opcode), &payload)))
		return NO_SITE;
	sq->head.whole = site.end;
	return site;
}

INLINE struct site append_transfer(struct sq *sq, uint32_t cursor, const struct ibv_send_wr *wr,
				   unsigned int opcode, struct quick_payload payload)
{
	if (!measure_transfer(sq, wr, opcode, &payload))
		return NO_SITE;
	if (is_oversize(header_size(opcode), &payload))
		return append_measured(sq, cursor, wr, opcode, payload, true);
	return append_measured(sq, cursor, wr, opcode, payload, false);
}

/* An inline read is invalid even if its SGE is empty. */
INLINE bool is_empty(const struct ibv_send_wr *wr)
{
	return !wr->num_sge ||
	       (wr->num_sge == 1 && wr->sg_list && !wr->sg_list->length &&
		!(wr->send_flags & IBV_SEND_INLINE && wr->opcode == IBV_WR_RDMA_READ));
}

/* Picks the form of the payload. Each branch is append_transfer, specialised. */
INLINE struct site append_any_payload(struct sq *sq, const struct ibv_send_wr *wr,
				      unsigned int opcode)
{
	const struct ibv_sge *sges = wr->sg_list;
	bool inlined = wr->send_flags & IBV_SEND_INLINE;
	uint32_t cursor = sq->head.cursor;

	if (likely(wr->num_sge == 1) && likely(sges) && likely(sges->length))
		return inlined ? append_transfer(sq, cursor, wr, opcode,
						 range_of(INLINE_BYTES, sges))
			       : append_transfer(sq, cursor, wr, opcode, range_of(ONE_SGE, sges));
	if (wr->num_sge > 1 && likely(sges))
		return inlined ? append_transfer(sq, cursor, wr, opcode, list_of(INLINE_SGES, wr))
			       : append_transfer(sq, cursor, wr, opcode, list_of(SGE_LIST, wr));
	return is_empty(wr) ? append_transfer(sq, cursor, wr, opcode, PAYLOAD(NO_PAYLOAD))
			    : NO_SITE;
}

INLINE bool has_one_range(const struct ibv_send_wr *wr, bool inlined)
{
	return likely(wr->num_sge == 1) && likely(wr->sg_list) &&
	       likely(!!(wr->send_flags & IBV_SEND_INLINE) == inlined);
}

/* `opcode` is a constant. */
INLINE struct site append_atomic(struct sq *sq, const struct ibv_send_wr *wr, unsigned int opcode)
{
	if (unlikely(!(sq->opcodes & OPCODE_BIT(ATOMIC_CMP_AND_SWP))) || !has_one_range(wr, false))
		return NO_SITE;
	return append_transfer(sq, sq->head.cursor, wr, opcode,
			       range_of(RESULT_BUFFER, wr->sg_list));
}

/* `opcode` is a constant. A bind of no length is left to the careful path. */
INLINE struct site append_key_change(struct sq *sq, const struct ibv_send_wr *wr,
				     unsigned int opcode)
{
	bool binds = opcode == IBV_WR_BIND_MW;
	unsigned int units = binds ? KEY_CHANGE_MOST_UNITS : KEY_CHANGE_FEWEST_UNITS;
	struct key_change change;
	struct site site;

	if (binds && unlikely(!binds_a_range(wr)))
		return NO_SITE;
	site = sq_claim(sq, sq->head.cursor, blocks_for(1 + units), &wr->wr_id);
	if (unlikely(!site.wqe))
		return site;
	change = key_change_of(wr, opcode, sq->qp->qp_num);
	put_request_control(sq, site.wqe, site.start, opcode, units, wr->send_flags, change.key);
	advance_past_key_change(sq, site.start, site.end, opcode);
	put_key_change(site.wqe + 1, &change, units);
	return site;
}

/* Everything before the payload, in bytes. */
INLINE size_t segmentation_size(const struct ibv_send_wr *wr)
{
	return (size_t)(1 + ethernet_units(wr->tso.hdr_sz)) * UNIT_SIZE;
}

/* Leaves the last unit unwritten, for one pointer to the payload. */
INLINE struct site append_segmentation(struct sq *sq, const struct ibv_send_wr *wr)
{
	unsigned int units = ethernet_units(wr->tso.hdr_sz) + 1;
	struct site site;

	if (port_refuses(sq, wr->send_flags) || unlikely(!tso_header_is_valid(sq, wr)) ||
	    unlikely(units >= sq->most_units))
		return NO_SITE;
	site = sq_claim(sq, sq->head.cursor, blocks_for(1 + units), &wr->wr_id);
	if (unlikely(!site.wqe))
		return site;
	put_request_control(sq, site.wqe, site.start, IBV_WR_TSO, units, wr->send_flags, 0);
	sq->head.whole = site.end;
	put_segmentation(site.wqe + 1, wr);
	return site;
}

INLINE struct site append_tso(struct sq *sq, const struct ibv_send_wr *wr)
{
	struct site site;

	if (!has_one_range(wr, false) || unlikely(!fits_tso_payload(sq, wr->sg_list->length)))
		return NO_SITE;
	site = append_segmentation(sq, wr);
	if (likely(site.wqe))
		put_sge(unit_at(site.wqe, segmentation_size(wr)), wr->sg_list);
	return site;
}

/* For an opcode that is not plain. It may be a constant. */
INLINE struct site append_other(struct sq *sq, const struct ibv_send_wr *wr, unsigned int opcode)
{
	/* A queue with plain opcodes has all of these that suit its transport, bar atomics. */
	if (unlikely(!sq->plain_opcodes))
		return NO_SITE;
	if (transport_is(ETHERNET) && opcode == IBV_WR_TSO)
		return append_tso(sq, wr);
	if (!REMOTE_ACCESS)
		return NO_SITE;
	switch (opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return append_atomic(sq, wr, IBV_WR_ATOMIC_CMP_AND_SWP);
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return append_atomic(sq, wr, IBV_WR_ATOMIC_FETCH_AND_ADD);
	case IBV_WR_BIND_MW:
		return append_key_change(sq, wr, IBV_WR_BIND_MW);
	case IBV_WR_LOCAL_INV:
		return append_key_change(sq, wr, IBV_WR_LOCAL_INV);
	case IBV_WR_SEND_WITH_INV:
		return append_any_payload(sq, wr, IBV_WR_SEND_WITH_INV);
	default:
		return NO_SITE;
	}
}

/* Whether a request that got no site, and would take `blocks`, has nothing else against it. */
INLINE bool lacks_only_room(const struct sq *sq, const struct ibv_send_wr *wr, unsigned int blocks)
{
	if (!blocks || !sq_overflow(sq, cursor_after(sq->head.cursor, blocks)) || !sq->ready)
		return false;
	/* A list is checked only as it is written, and was measured as if no SGE were empty. */
	for (int i = 0; wr->num_sge > 1 && i < wr->num_sge; i++)
		if (!fits_a_segment(wr->sg_list[i].length))
			return false;
	return true;
}
