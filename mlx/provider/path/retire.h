/*
 * The quick path's completions, for both polling interfaces: a success or a flushed receive, on a
 * queue that we know. All else is declined, and stays in the queue.
 */
#pragma once

#include "mlx/provider/path/describe.h"
#include "mlx/provider/queue/request.h"

/* The CQE's last byte, with the owner bit clear if the CQE has arrived. */
INLINE unsigned int cqe_state(const struct mlx5_cqe64 *cqe, unsigned int lap_parity)
{
	unsigned int state = __atomic_load_n(&cqe->op_own, __ATOMIC_RELAXED) ^ lap_parity;

	order_owner_before_cqe();
	return state;
}

INLINE bool has_arrived(unsigned int state)
{
	return !(state & LAP_PARITY);
}

/* The CQEs that the quick path knows. */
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
	/* The kinds of receive are 1 to 4, which this brings into two bits. */
	const unsigned int receive = state - (MLX5_CQE_RESP_WR_IMM << CQE_KIND_SHIFT);
	const unsigned int any_receive = CQE_SOLICITED | 3 << CQE_KIND_SHIFT;

	switch (sort) {
	case SENDS:
		return !(state & ~CQE_SOLICITED);
	case SENDS_WITH_PAYLOAD:
		return !(state & ~(CQE_SOLICITED | CQE_HAS_PAYLOAD)) && carries_payload(state);
	case RECEIVES:
		return !(receive & ~any_receive);
	case RECEIVES_WITH_PAYLOAD:
		return !(receive & ~(any_receive | CQE_HAS_PAYLOAD)) && carries_payload(state);
	}
	return false;
}

/* Whether the payload is in the CQE's own first half, and fits the first segment. */
INLINE bool scatter_at_once(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			    uint32_t length, const union unit *segment)
{
	if (unlikely(!(state & MLX5_INLINE_SCATTER_32)) || unlikely(length > CQE_SIZE / 2) ||
	    unlikely(length > be32toh(segment->pointer.byte_count)) ||
	    unlikely(segment->pointer.lkey == cq->null_key))
		return false;
	copy_short(pointer_from(be64toh(segment->pointer.addr)), cqe, length);
	return true;
}

/* The result of a read or an atomic. Its buffers follow the operation's segments. */
INLINE bool scatter_result(const struct cq *cq, const struct sq *sq, const struct mlx5_cqe64 *cqe,
			   unsigned int state, unsigned int opcode, bool lists)
{
	const union unit *wqe = sq_wqe_at(sq, cqe_wqe_index_in(cqe, sq->block_mask));
	uint32_t length = is_atomic(opcode) ? ATOMIC_BYTES : cqe_byte_count(cqe);
	unsigned int header = operation_units(opcode);

	if (likely(sq->transport == CONNECTED) && likely(wqe_units(wqe) > header) &&
	    likely(scatter_at_once(cq, cqe, state, length, wqe + header)))
		return true;
	header = header_units(sq, opcode);
	return lists && wqe_units(wqe) > header && wqe + wqe_units(wqe) <= sq->ring_end &&
	       scatter(cq, cqe, length, wqe + header, wqe_units(wqe) - header) == IBV_WC_SUCCESS;
}

INLINE bool scatter_message(const struct cq *cq, const struct rq *rq, const struct mlx5_cqe64 *cqe,
			    unsigned int state, bool lists)
{
	const union unit *segments = rq_segments(rq, cqe_wqe_index_in(cqe, rq->slot_mask));

	return likely(rq->kind != RQ_TAGGED) &&
	       (likely(scatter_at_once(cq, cqe, state, cqe_byte_count(cqe), segments)) ||
		(lists &&
		 scatter(cq, cqe, cqe_byte_count(cqe), segments, rq->most_sges) == IBV_WC_SUCCESS));
}

/* Where a completion goes. The extended CQ has no `wc`, and reads the fields on demand. */
struct destination {
	uint64_t *wr_id;
	struct ibv_wc *wc;
	enum ibv_wc_opcode *key_change; /* for the one opcode that the CQE does not tell */
};

INLINE struct destination into_wc(struct ibv_wc *wc)
{
	assume(wc);
	return (struct destination){ &wc->wr_id, wc, &wc->opcode };
}

INLINE bool retire_key_change(const struct cq *cq, const struct mlx5_cqe64 *cqe,
			      struct destination to)
{
	struct sq *sq = cq_sender(cq, cqe);

	if (unlikely(!sq))
		return false;
	if (to.wc)
		describe_send_quickly(to.wc, cqe, MLX5_OPCODE_NOP);
	*to.key_change = key_change_done(sq, cqe_wqe_index_in(cqe, sq->block_mask));
	sq_retire(sq, cqe_wqe_index_in(cqe, sq->block_mask), to.wr_id);
	return true;
}

/* Here and below, `thorough` adds the cases that would cost the rest some registers. */
INLINE bool retire_send(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			bool has_payload, struct destination to, bool thorough)
{
	size_t opcode = cqe_send_opcode(cqe);
	struct sq *sq;

	if (likely(opcode <= MLX5_OPCODE_RDMA_READ)) {
		if (to.wc)
			describe_send_quickly(to.wc, cqe, opcode);
	} else if (!fetches_old_value(opcode)) {
		return thorough && !has_payload && opcode == MLX5_OPCODE_UMR &&
		       retire_key_change(cq, cqe, to);
	} else if (to.wc) {
		describe_send_quickly(to.wc, cqe, opcode);
		to.wc->byte_len = ATOMIC_BYTES;
	}
	sq = cq_sender(cq, cqe);
	if (unlikely(!sq))
		return false;
	if (has_payload &&
	    !(likely(cqe_send_opcode(cqe) == MLX5_OPCODE_RDMA_READ)
		      ? scatter_result(cq, sq, cqe, state, IBV_WR_RDMA_READ, thorough)
		      : fetches_old_value(cqe_send_opcode(cqe)) &&
				scatter_result(cq, sq, cqe, state, IBV_WR_ATOMIC_CMP_AND_SWP,
					       thorough)))
		return false;
	sq_retire(sq, cqe_wqe_index_in(cqe, sq->block_mask), to.wr_id);
	return true;
}

INLINE bool retire_receive(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
			   bool has_payload, struct destination to, bool thorough)
{
	struct rq *rq;

	if (to.wc)
		describe_receive_quickly(to.wc, cqe, state >> CQE_KIND_SHIFT);
	rq = cq_receiver(cq, cqe);
	if (unlikely(!rq) || (has_payload && !scatter_message(cq, rq, cqe, state, thorough)))
		return false;
	if (likely(rq->kind == RQ_OWN)) {
		rq_retire(rq, false, cqe_wqe_index_in(cqe, rq->slot_mask), to.wr_id);
	} else if (likely(rq->kind == RQ_SHARED)) {
		rq_retire(rq, true, cqe_wqe_index_in(cqe, rq->slot_mask), to.wr_id);
	} else if (rq->kind == RQ_OWN_FRAMES) {
		if (to.wc)
			to.wc->wc_flags |= checksum_flag(rq, cqe);
		rq_retire(rq, false, cqe_wqe_index_in(cqe, rq->slot_mask), to.wr_id);
	} else if (thorough && rq->kind == RQ_OWN_UNORDERED) {
		rq_retire_any(rq, cqe_wqe_index_in(cqe, rq->slot_mask), to.wr_id);
	} else {
		return false;
	}
	return true;
}

/* A decline may leave `wc` or the buffers half filled. That is harmless: the careful path starts
 * over. */
INLINE bool retire(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
		   enum sort sort, struct destination to, bool thorough)
{
	if (sort == SENDS || sort == SENDS_WITH_PAYLOAD)
		return retire_send(cq, cqe, state, sort == SENDS_WITH_PAYLOAD, to, thorough);
	return retire_receive(cq, cqe, state, sort == RECEIVES_WITH_PAYLOAD, to, thorough);
}

/* For a CQE of any sort, or of none. */
INLINE bool retire_any(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state,
		       struct destination to, bool thorough)
{
	if (is_of_sort(state, SENDS))
		return retire(cq, cqe, state, SENDS, to, thorough);
	if (is_of_sort(state, RECEIVES))
		return retire(cq, cqe, state, RECEIVES, to, thorough);
	if (is_of_sort(state, RECEIVES_WITH_PAYLOAD))
		return retire(cq, cqe, state, RECEIVES_WITH_PAYLOAD, to, thorough);
	return is_of_sort(state, SENDS_WITH_PAYLOAD) &&
	       retire(cq, cqe, state, SENDS_WITH_PAYLOAD, to, thorough);
}

/* The one error that is common: a QP that closes flushes every receive that it still has. */
INLINE bool retire_flushed_receive(const struct cq *cq, const struct mlx5_cqe64 *cqe,
				   unsigned int state, struct ibv_wc *wc)
{
	struct rq *rq;

	if ((state & ~CQE_SOLICITED) != MLX5_CQE_RESP_ERR << CQE_KIND_SHIFT || !cqe_is_flushed(cqe))
		return false;
	rq = cq_receiver(cq, cqe);
	if (unlikely(!rq))
		return false;
	describe_failed_receive(wc, cqe, IBV_WC_WR_FLUSH_ERR);
	rq_retire_any(rq, cqe_wqe_index_in(cqe, rq->slot_mask), &wc->wr_id);
	return true;
}
