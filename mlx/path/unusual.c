/*
 * Requests that are too rare to have a share in the quick path's inlined code, and too common to be
 * left to the careful path. Each function appends at the head, or declines with nothing changed.
 */
#include "mlx/path/path.h"
#include "mlx/path/write.h"
#include "mlx/queue/key_change.h"

/* Where a WQE of at most this size can be built at the head. Null if it might not fit in one piece.
 */
INLINE union unit *place_for(struct sq *sq, unsigned int opcode, unsigned int units)
{
	if (unlikely(!(sq->opcodes >> opcode & 1)) ||
	    unlikely(sq_overflow(sq, cursor_after(sq->head, units))) ||
	    unlikely(sq_wraps(sq, sq->head, units)))
		return NULL;
	return sq_wqe_at(sq, sq->head);
}

bool WITH_ISA(append_key_change)(struct sq *sq, const struct ibv_send_wr *wr)
{
	unsigned int opcode = wr->opcode;
	unsigned int units = key_change_units(wr);
	uint32_t start = sq->head;
	union unit *wqe = place_for(sq, opcode, 1 + units);

	if (unlikely(!wqe || sq->obstacles & ~FENCE_DUE || !key_change_is_valid(wr)))
		return false;
	put_request_control(sq, wqe, start, opcode, units, sq_fenced_flags(sq, wr->send_flags),
			    key_to_change(wr));
	put_key_change(wqe + 1, wr, sq->qp->qp_num);
	sq_advance(sq, 1 + units, wr->wr_id);
	note_key_change(sq, start, opcode);
	return true;
}

bool WITH_ISA(append_segmentation)(struct sq *sq, const struct ibv_send_wr *wr,
				   const struct ibv_sge *payload)
{
	unsigned int units = ethernet_units(wr->tso.hdr_sz) + !!payload;
	union unit *wqe = place_for(sq, IBV_WR_TSO, 1 + units);

	if (unlikely(!wqe || sq->obstacles || wr->send_flags & sq->refused_flags ||
		     !tso_header_is_valid(sq, wr) || units >= sq->most_units))
		return false;
	if (payload && unlikely(!sq->most_sges || !fits_tso_payload(sq, payload->length)))
		return false;
	put_request_control(sq, wqe, sq->head, IBV_WR_TSO, units,
			    sq_control_flags(sq, wr->send_flags), 0);
	put_segmentation(wqe + 1, wr);
	if (payload)
		put_sge(wqe + units, payload);
	sq_advance(sq, 1 + units, wr->wr_id);
	return true;
}

/* Gives `wr` a list without empty SGEs, in `kept`. A list that may be invalid stays as it is. */
INLINE void drop_empty_sges(const struct sq *sq, struct ibv_send_wr *wr, struct ibv_sge *kept)
{
	int count = 0;

	if (!wr->sg_list || (size_t)wr->num_sge > sq->quick_sges ||
	    (wr->send_flags & IBV_SEND_INLINE && wr->opcode >= IBV_WR_RDMA_READ))
		return;
	for (int i = 0; i < wr->num_sge; i++) {
		kept[count] = wr->sg_list[i];
		count += kept[count].length != 0;
	}
	wr->sg_list = kept;
	wr->num_sge = count;
}

/* Writes the plain request that is nearest, and then this one's control segment over it. */
INLINE bool append_as_plain(struct sq *sq, enum transport transport, const struct ibv_send_wr *wr)
{
	bool invalidates =
		wr->opcode == IBV_WR_SEND_WITH_INV && sq->opcodes & OPCODE_BIT(SEND_WITH_INV);
	uint8_t flags = sq_fenced_flags(sq, wr->send_flags);
	uint32_t obstacles = sq->obstacles;
	struct ibv_sge kept[WQE_MOST_UNITS];
	struct ibv_send_wr plain = *wr;
	struct written written;

	if (invalidates)
		plain.opcode = IBV_WR_SEND;
	drop_empty_sges(sq, &plain, kept);
	if (!invalidates && plain.num_sge == wr->num_sge && obstacles != FENCE_DUE)
		return false;

	sq->obstacles &= ~FENCE_DUE;
	written = write_any(sq, transport, sq->head, &plain);
	if (written.units == DECLINED) {
		sq->obstacles = obstacles;
		return false;
	}
	put_request_control(sq, written.wqe, sq->head, wr->opcode,
			    written.units - header_units(sq, CONNECTED, plain.opcode), flags,
			    invalidates ? wr->invalidate_rkey : immediate_of(wr, plain.opcode));
	sq->head = written.end;
	return true;
}

bool WITH_ISA(append_nearly_plain)(struct sq *sq, const struct ibv_send_wr *wr)
{
	if (likely(sq->transport == CONNECTED))
		return append_as_plain(sq, CONNECTED, wr);
	return append_as_plain(sq, sq->transport, wr);
}
