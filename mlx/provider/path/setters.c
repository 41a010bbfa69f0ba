/*
 * ibv_wr_set_*. A setter fills the room that a builder left in the last WQE, or outgrows it. What
 * one declines goes to its namesake in queue/batch.h.
 */
#include "mlx/provider/path/payload.h"
#include "mlx/provider/path/sender.h"
#include "mlx/provider/queue/batch.h"

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_number, uint32_t qkey)
{
	union unit *at = take_destination(sq_of_ex(qp), ah);

	if (likely(at))
		put_datagram(at, path_of(ah), qp_number, qkey);
}

static void set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srq_number)
{
	union unit *at = take_destination(sq_of_ex(qp), true);

	if (likely(at))
		put_xrc(at, srq_number);
}

/* A destination may still be to come. */
INLINE void note_data(struct sq *sq)
{
	sq->obstacles &= awaited_after_builder(TRANSPORT) & AWAITS_ADDRESS;
}

/* In bytes. Told its range, the compiler drops the branches that cannot happen. */
INLINE size_t header_of_last(const struct sq *sq, uint32_t room_for)
{
	size_t size = REMOTE_ACCESS || room_for == ROOM_FOR_TSO_DATA ? sq->batch.header_size
								     : header_size(IBV_WR_SEND);

	assume(room_for & (ROOM_FOR_RESULT | ROOM_FOR_TSO_DATA) ||
	       (size >= SHORT_HEADER * UNIT_SIZE && size <= LONG_HEADER * UNIT_SIZE));
	return size;
}

/* Puts a payload into the room of the last WQE, which grows by whole blocks if `grows`. */
INLINE bool fill_room(struct sq *sq, uint32_t room_for, struct quick_payload payload, bool grows)
{
	size_t header = header_of_last(sq, room_for);
	union unit *wqe = sq->batch.last;
	uint32_t start = sq->head.cursor - cursor_after(0, USUAL_BLOCKS);
	uint32_t end;

	payload.oversize = grows;
	end = grows ? cursor_after(start, blocks_with(header, &payload)) : sq->head.cursor;
	if (grows && (unlikely(sq_overflow(sq, end)) ||
		      unlikely(unit_at(wqe, size_with(header, &payload)) > sq->ring_end)))
		return false;
	/* A list may yet be declined, so it goes first. The rest go last, which saves registers. */
	if (payload.form == SGE_LIST && unlikely(!put_payload(wqe, header, &payload)))
		return false;
	if (grows)
		sq_resize_last(sq, start, end);
	if (is_inline(&payload))
		sq->batch.end_of_inline = end;
	note_data(sq);
	if (has_variable_size(&payload))
		add_units(wqe, payload.units - 1);
	if (payload.form != SGE_LIST)
		put_payload(wqe, header, &payload);
	return true;
}

INLINE bool set_payload(struct sq *sq, uint32_t room_for, struct quick_payload payload)
{
	if (unlikely(!(sq->obstacles & room_for)) || !measure_payload(sq, &payload))
		return false;
	if (!is_oversize(header_of_last(sq, room_for), &payload))
		return fill_room(sq, room_for, payload, false);
	return fill_room(sq, room_for, payload, true);
}

/* An operation may have no payload, unless it is a frame. */
INLINE bool set_nothing(struct sq *sq, uint32_t room_for)
{
	if (transport_is(ETHERNET) || unlikely(!(sq->obstacles & room_for)))
		return false;
	if (USUAL_BLOCKS == 1)
		add_units(sq->batch.last, -1U);
	else
		batch_take_back_room(sq);
	note_data(sq);
	return true;
}

INLINE bool set_range(struct sq *sq, uint32_t lkey, uint64_t address, uint32_t length)
{
	struct quick_payload range =
		PAYLOAD(POINTER, .address = address, .length = length, .lkey = lkey);

	if (likely(set_payload(sq, ROOM_FOR_POINTERS, range)))
		return true;
	if (!length)
		return set_nothing(sq, ROOM_FOR_POINTERS);
	if (REMOTE_ACCESS)
		return likely(length >= ATOMIC_BYTES) && set_payload(sq, ROOM_FOR_RESULT, range);
	range.skipped = 0;
	return transport_is(ETHERNET) && fits_tso_payload(sq, length) &&
	       set_payload(sq, ROOM_FOR_TSO_DATA, range);
}

static void set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	if (unlikely(!set_range(sq_of_ex(qp), lkey, address, length)))
		batch_set_sge(qp, lkey, address, length);
}

INLINE bool set_sges(struct sq *sq, size_t count, const struct ibv_sge *sges)
{
	if (count > 1)
		return likely(sges) && set_payload(sq, ROOM_FOR_POINTERS,
						   PAYLOAD(SGE_LIST, .sges = sges, .count = count));
	if (!count)
		return set_nothing(sq, ROOM_FOR_POINTERS);
	return likely(sges) && likely(sq->quick_sges) &&
	       set_range(sq, sges->lkey, sges->addr, sges->length);
}

static void set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
	if (unlikely(!set_sges(sq_of_ex(qp), count, sges)))
		batch_set_sge_list(qp, count, sges);
}

static OUT_OF_LINE void set_other_bytes(struct ibv_qp_ex *qp, void *address, size_t length)
{
	struct sq *sq = sq_of_ex(qp);

	if (!length && set_nothing(sq, ROOM_FOR_BYTES))
		sq->batch.end_of_inline = sq->head.cursor;
	else
		batch_set_inline_data(qp, address, length);
}

static void set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length)
{
	struct quick_payload bytes =
		PAYLOAD(INLINE_BYTES, .address = (uintptr_t)address, .length = length);

	if (unlikely(!set_payload(sq_of_ex(qp), ROOM_FOR_BYTES, bytes)))
		set_other_bytes(qp, address, length);
}

static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *buffers)
{
	struct quick_payload pieces = PAYLOAD(INLINE_BUFFERS, .buffers = buffers, .count = count);

	if (unlikely(!buffers) || unlikely(!set_payload(sq_of_ex(qp), ROOM_FOR_BYTES, pieces)))
		batch_set_inline_data_list(qp, count, buffers);
}

void WITH_SENDER(offer_setters)(struct ibv_qp_ex *qp)
{
	qp->wr_set_sge = set_sge;
	qp->wr_set_sge_list = set_sge_list;
	qp->wr_set_inline_data = set_inline_data;
	qp->wr_set_inline_data_list = set_inline_data_list;
	if (transport_is(DATAGRAM))
		qp->wr_set_ud_addr = set_ud_addr;
	if (transport_is(XRC))
		qp->wr_set_xrc_srqn = set_xrc_srqn;
}
