/*
 * The quick path's completions, for both polling interfaces: a success on a queue that we know,
 * with any payload going to one buffer. All else is declined with nothing changed.
 */
#pragma once

#include "mlx/path/describe.h"
#include "mlx/queue/request.h"

INLINE bool scatter_quickly(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int op_own,
			    uint32_t length, const union unit *segment)
{
	const struct mlx5_cqe64 *payload = cqe;

	if (unlikely(!(op_own & MLX5_INLINE_SCATTER_32))) {
		if (unlikely(cq->stride == CQE_SIZE))
			return false;
		payload--;
	}
	if (unlikely(length > CQE_SIZE) ||
	    unlikely(length > be32toh(segment->pointer.byte_count)) ||
	    unlikely(segment->pointer.lkey == cq->null_key))
		return false;
	copy_short(pointer_from(be64toh(segment->pointer.addr)), payload, length);
	return true;
}

/* The result of a read or an atomic. Its buffer is the last segment, unless there are several. */
INLINE bool scatter_result_quickly(const struct cq *cq, const struct sq *sq,
				   const struct mlx5_cqe64 *cqe, unsigned int op_own, bool atomic)
{
	const union unit *wqe = sq_wqe_at(sq, cqe_wqe_index(cqe));
	unsigned int header =
		header_units(sq, CONNECTED, atomic ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_RDMA_READ);

	return likely(sq->transport == CONNECTED && wqe_units(wqe) > header &&
		      wqe_opcode(wqe) >= MLX5_OPCODE_RDMA_READ) &&
	       scatter_quickly(cq, cqe, op_own, atomic ? ATOMIC_BYTES : cqe_byte_count(cqe),
			       wqe + header);
}

INLINE bool retire_send(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int op_own,
			uint64_t *wr_id, struct ibv_wc *wc)
{
	unsigned int opcode = cqe_send_opcode(cqe);
	struct sq *sq = cq_sender(cq, cqe);
	bool atomic = opcode > MLX5_OPCODE_RDMA_READ;

	if (unlikely(!sq) || (unlikely(atomic) && !fetches_old_value(opcode)))
		return false;
	if (unlikely(op_own & CQE_HAS_PAYLOAD) &&
	    !scatter_result_quickly(cq, sq, cqe, op_own, atomic))
		return false;
	if (wc) {
		describe_send_quickly(wc, cqe, opcode);
		if (unlikely(atomic))
			wc->byte_len = ATOMIC_BYTES;
	}
	*wr_id = sq_retire(sq, cqe_wqe_index(cqe));
	return true;
}

INLINE bool retire_receive_of(const struct cq *cq, const struct mlx5_cqe64 *cqe,
			      unsigned int op_own, struct rq *rq, enum rq_kind kind,
			      uint64_t *wr_id, struct ibv_wc *wc)
{
	uint32_t slot = cqe_wqe_index(cqe) & rq->slot_mask;

	if (op_own & CQE_HAS_PAYLOAD &&
	    unlikely(!scatter_quickly(cq, cqe, op_own, cqe_byte_count(cqe), rq_segments(rq, slot))))
		return false;
	if (wc) {
		describe_receive_quickly(wc, cqe, op_own >> CQE_KIND_SHIFT);
		if (kind == RQ_OWN_FRAMES)
			wc->wc_flags |= checksum_flag(rq, cqe);
	}
	*wr_id = rq_retire(rq, kind == RQ_SHARED, slot);
	return true;
}

INLINE bool retire_receive(const struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int op_own,
			   uint64_t *wr_id, struct ibv_wc *wc)
{
	struct rq *rq = cq_receiver(cq, cqe);

	if (unlikely(!rq))
		return false;
	if (likely(rq->kind == RQ_OWN))
		return retire_receive_of(cq, cqe, op_own, rq, RQ_OWN, wr_id, wc);
	if (likely(rq->kind == RQ_SHARED))
		return retire_receive_of(cq, cqe, op_own, rq, RQ_SHARED, wr_id, wc);
	return rq->kind == RQ_OWN_FRAMES &&
	       retire_receive_of(cq, cqe, op_own, rq, RQ_OWN_FRAMES, wr_id, wc);
}

/* For a CQE that has arrived. `wc` is null for the extended CQ, which reads fields on demand. */
INLINE bool retire_quickly(const struct cq *cq, const struct mlx5_cqe64 *cqe, uint64_t *wr_id,
			   struct ibv_wc *wc)
{
	unsigned int op_own;

	order_owner_before_cqe();
	op_own = cqe->op_own;
	if (op_own < MLX5_CQE_RESP_WR_IMM << CQE_KIND_SHIFT)
		return retire_send(cq, cqe, op_own, wr_id, wc);
	return likely(op_own < MLX5_CQE_RESP_SEND_INV << CQE_KIND_SHIFT) &&
	       retire_receive(cq, cqe, op_own, wr_id, wc);
}
