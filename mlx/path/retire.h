/*
 * The quick path's completions, for both polling interfaces: a success on a queue that we know,
 * with any payload going to one buffer. All else is declined with nothing changed.
 */
#pragma once

#include "mlx/path/describe.h"
#include "mlx/queue/request.h"

/* The CQE's last byte, with the owner bit clear if the CQE has arrived. */
INLINE unsigned int cqe_state(const struct mlx5_cqe64 *cqe, unsigned int lap_parity)
{
	unsigned int state = __atomic_load_n(&cqe->op_own, __ATOMIC_RELAXED) ^ lap_parity;

	order_owner_before_cqe();
	return state;
}

/* The same without the lock. It means nothing if the queue has moved on from `place` meanwhile. */
SPECULATIVE unsigned int peek_at(uintptr_t place)
{
	return cqe_state(cqe_at(place), place & LAP_PARITY);
}

INLINE bool has_arrived(unsigned int state)
{
	return !(state & LAP_PARITY);
}

/* The CQEs that the quick path knows. It leaves a send with invalidate, whose key changes byte
 * order. */
enum sort {
	SENDS,
	SENDS_WITH_PAYLOAD,
	RECEIVES,
	RECEIVES_WITH_PAYLOAD,
};

/* One of the two bits. Both at once mark the title of compressed CQEs. */
INLINE bool carries_payload(unsigned int state)
{
	return (state + MLX5_INLINE_SCATTER_32) & MLX5_INLINE_SCATTER_64;
}

/* False for a CQE that has not arrived. */
INLINE bool is_of_sort(unsigned int state, enum sort sort)
{
	const unsigned int solicited = 1 << 1;
	const unsigned int send_or_send_imm = 1 << CQE_KIND_SHIFT;
	const unsigned int send = MLX5_CQE_RESP_SEND << CQE_KIND_SHIFT;

	switch (sort) {
	case SENDS:
		return !(state & ~solicited);
	case SENDS_WITH_PAYLOAD:
		return !(state & ~(solicited | CQE_HAS_PAYLOAD)) && carries_payload(state);
	case RECEIVES: /* kinds 1 to 3 */
		return !(state & ~(solicited | send | send_or_send_imm)) && state > solicited;
	case RECEIVES_WITH_PAYLOAD:
		return (state & ~(solicited | send_or_send_imm | CQE_HAS_PAYLOAD)) == send &&
		       carries_payload(state);
	}
	return false;
}

INLINE bool scatter_quickly(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			    const union unit *segment, bool atomic)
{
	uint32_t length;

	if (unlikely(segment->pointer.lkey == cq->null_key))
		return false;
	length = atomic ? ATOMIC_BYTES : cqe_byte_count(cqe);
	if (unlikely(length > be32toh(segment->pointer.byte_count)))
		return false;
	if (likely(state & MLX5_INLINE_SCATTER_32 && length <= CQE_SIZE / 2))
		copy_up_to_32(pointer_from(be64toh(segment->pointer.addr)), cqe, length);
	else if (likely(state & MLX5_INLINE_SCATTER_64 && cq->stride > CQE_SIZE &&
			length <= CQE_SIZE))
		copy_short(pointer_from(be64toh(segment->pointer.addr)), cqe - 1, length);
	else
		return false;
	return true;
}

/* The result of a read or an atomic. Its buffer follows the operation's segments. */
INLINE bool scatter_result_quickly(const struct cq *cq, const struct sq *sq,
				   const struct mlx5_cqe64 *cqe, unsigned int state,
				   unsigned int opcode)
{
	const union unit *wqe = sq_wqe_at(sq, cqe_wqe_index_in(cqe, sq->block_mask));
	unsigned int header = header_units(sq, CONNECTED, opcode);

	return likely(sq->transport == CONNECTED && wqe_units(wqe) > header) &&
	       scatter_quickly(cq, cqe, state, wqe + header, is_atomic(opcode));
}

/* Here and below, `wc` is filled only to `describe`: the extended CQ reads fields on demand. */
INLINE bool retire_send(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			bool has_payload, uint64_t *wr_id, struct ibv_wc *wc, bool describe)
{
	unsigned int opcode = cqe_send_opcode(cqe);
	struct sq *sq;

	if (likely(opcode <= MLX5_OPCODE_RDMA_READ)) {
		if (describe)
			describe_send_quickly(wc, cqe, opcode);
	} else if (!fetches_old_value(opcode)) {
		return false;
	} else if (describe) {
		describe_send_quickly(wc, cqe, opcode);
		wc->byte_len = ATOMIC_BYTES;
	}
	sq = cq_sender(cq, cqe);
	if (unlikely(!sq))
		return false;
	if (has_payload &&
	    !(cqe_send_opcode(cqe) > MLX5_OPCODE_RDMA_READ
		      ? scatter_result_quickly(cq, sq, cqe, state, IBV_WR_ATOMIC_CMP_AND_SWP)
		      : cqe_send_opcode(cqe) == MLX5_OPCODE_RDMA_READ &&
				scatter_result_quickly(cq, sq, cqe, state, IBV_WR_RDMA_READ)))
		return false;
	sq_retire(sq, cqe_wqe_index_in(cqe, sq->block_mask), wr_id);
	return true;
}

INLINE bool retire_receive(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			   bool has_payload, uint64_t *wr_id, struct ibv_wc *wc, bool describe)
{
	struct rq *rq;

	if (describe)
		describe_receive_quickly(wc, cqe, state >> CQE_KIND_SHIFT);
	rq = cq_receiver(cq, cqe);
	if (unlikely(!rq))
		return false;
	if (has_payload && (unlikely(rq->kind == RQ_TAGGED) ||
			    unlikely(!scatter_quickly(
				    cq, cqe, state,
				    rq_segments(rq, cqe_wqe_index_in(cqe, rq->slot_mask)), false))))
		return false;
	if (likely(rq->kind == RQ_OWN)) {
		rq_retire(rq, false, cqe_wqe_index_in(cqe, rq->slot_mask), wr_id);
	} else if (likely(rq->kind == RQ_SHARED)) {
		rq_retire(rq, true, cqe_wqe_index_in(cqe, rq->slot_mask), wr_id);
	} else if (rq->kind == RQ_OWN_FRAMES) {
		if (describe)
			wc->wc_flags |= checksum_flag(rq, cqe);
		rq_retire(rq, false, cqe_wqe_index_in(cqe, rq->slot_mask), wr_id);
	} else {
		return false;
	}
	return true;
}

/* A decline may leave `wc` half filled, which is harmless: the careful path fills all of it. */
INLINE bool retire(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
		   enum sort sort, uint64_t *wr_id, struct ibv_wc *wc, bool describe)
{
	if (sort == SENDS || sort == SENDS_WITH_PAYLOAD)
		return retire_send(cq, cqe, state, sort == SENDS_WITH_PAYLOAD, wr_id, wc, describe);
	return retire_receive(cq, cqe, state, sort == RECEIVES_WITH_PAYLOAD, wr_id, wc, describe);
}

/* For a CQE of any sort, or of none. */
INLINE bool retire_quickly(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			   uint64_t *wr_id, struct ibv_wc *wc, bool describe)
{
	if (is_of_sort(state, SENDS))
		return retire(cq, cqe, state, SENDS, wr_id, wc, describe);
	if (is_of_sort(state, RECEIVES))
		return retire(cq, cqe, state, RECEIVES, wr_id, wc, describe);
	if (is_of_sort(state, RECEIVES_WITH_PAYLOAD))
		return retire(cq, cqe, state, RECEIVES_WITH_PAYLOAD, wr_id, wc, describe);
	return is_of_sort(state, SENDS_WITH_PAYLOAD) &&
	       retire(cq, cqe, state, SENDS_WITH_PAYLOAD, wr_id, wc, describe);
}
