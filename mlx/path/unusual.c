/*
 * Requests that are too rare to have a share in the quick path's inlined code, and too common to be
 * left to the careful path: key changes and segmentation offload. Each appends at the head, or
 * declines with nothing changed.
 */
#include "mlx/path/path.h"
#include "mlx/queue/key_change.h"
#include "mlx/queue/request.h"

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
