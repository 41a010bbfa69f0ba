#include "mlx/provider/queue/completion.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/compression.h"
#include "mlx/provider/queue/srq.h"
#include "mlx/provider/queue/tag_list.h"

#define TEMPLATE(name, flags)                                        \
	{                                                            \
		{                                                    \
			.opcode = IBV_WC_##name, .wc_flags = (flags) \
		}                                                    \
	}

const struct wc_template send_templates[] = {
	[MLX5_OPCODE_SEND_INVAL] = TEMPLATE(SEND, 0),
	[MLX5_OPCODE_RDMA_WRITE] = TEMPLATE(RDMA_WRITE, 0),
	[MLX5_OPCODE_RDMA_WRITE_IMM] = TEMPLATE(RDMA_WRITE, IBV_WC_WITH_IMM),
	[MLX5_OPCODE_SEND] = TEMPLATE(SEND, 0),
	[MLX5_OPCODE_SEND_IMM] = TEMPLATE(SEND, IBV_WC_WITH_IMM),
	[MLX5_OPCODE_TSO] = TEMPLATE(TSO, 0),
	[MLX5_OPCODE_RDMA_READ] = TEMPLATE(RDMA_READ, 0),
	[MLX5_OPCODE_ATOMIC_CS] = TEMPLATE(COMP_SWAP, 0),
	[MLX5_OPCODE_ATOMIC_FA] = TEMPLATE(FETCH_ADD, 0),
};

const struct wc_template receive_templates[] = {
	[MLX5_CQE_RESP_WR_IMM] = TEMPLATE(RECV_RDMA_WITH_IMM, IBV_WC_WITH_IMM),
	[MLX5_CQE_RESP_SEND] = TEMPLATE(RECV, 0),
	[MLX5_CQE_RESP_SEND_IMM] = TEMPLATE(RECV, IBV_WC_WITH_IMM),
	[MLX5_CQE_RESP_SEND_INV] = TEMPLATE(RECV, IBV_WC_WITH_INV),
};

INLINE enum ibv_wc_status status_of(const struct mlx5_cqe64 *cqe)
{
	static const uint8_t statuses[] = {
		[MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IBV_WC_LOC_LEN_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
		[MLX5_CQE_SYNDROME_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
		[MLX5_CQE_SYNDROME_MW_BIND_ERR] = IBV_WC_MW_BIND_ERR,
		[MLX5_CQE_SYNDROME_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_OP_ERR] = IBV_WC_REM_OP_ERR,
		[MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IBV_WC_REM_ABORT_ERR,
	};
	uint8_t syndrome = cqe_error(cqe)->syndrome;

	if (syndrome < COUNT(statuses) && statuses[syndrome] != IBV_WC_SUCCESS)
		return statuses[syndrome];
	return IBV_WC_GENERAL_ERR;
}

static OUT_OF_LINE enum ibv_wc_status scatter_result(const struct cq *cq, const struct sq *sq,
						     const struct mlx5_cqe64 *cqe, uint32_t length)
{
	struct staging staging;
	const union unit *wqe = sq_read_wqe(sq, cqe_wqe_index_in(cqe, sq->block_mask), &staging);
	unsigned int header;

	if (fetches_old_value(wqe_opcode(wqe)))
		header = header_units(sq, IBV_WR_ATOMIC_CMP_AND_SWP);
	else if (wqe_opcode(wqe) == MLX5_OPCODE_RDMA_READ)
		header = header_units(sq, IBV_WR_RDMA_READ);
	else
		return IBV_WC_GENERAL_ERR;
	return scatter(cq, cqe, length, wqe + header, wqe_units(wqe) - header);
}

static COLD void explain_send(struct sq *sq, uint32_t index, struct ibv_wc *wc)
{
	struct staging staging;

	wc->wr_id = sq_record_at(sq, index)->wr_id;
	explain_failure(wc, sq_read_wqe(sq, index, &staging), NULL,
			transport_units(sq->transport, sq->frame_header_size));
}

static OUT_OF_LINE enum verdict complete_send(const struct cq *cq, struct sq *sq,
					      const struct mlx5_cqe64 *cqe, struct ibv_wc *wc)
{
	uint32_t index = cqe_wqe_index_in(cqe, sq->block_mask);
	bool failed = cqe_kind(cqe) == MLX5_CQE_REQ_ERR;
	unsigned int opcode = failed ? wqe_opcode(sq_wqe_at(sq, index)) : cqe_send_opcode(cqe);

	describe_send(wc, cqe, opcode < COUNT(send_templates) ? opcode : MLX5_OPCODE_NOP);
	if (sq->raw_marks && sq->raw_marks[index])
		wc->opcode = (enum ibv_wc_opcode)MLX5DV_WC_RAW_WQE;
	else if (opcode == MLX5_OPCODE_MMO)
		wc->opcode = (enum ibv_wc_opcode)MLX5DV_WC_MEMCPY;
	else if (opcode == MLX5_OPCODE_UMR)
		wc->opcode = key_change_done(sq, index);
	if (fetches_old_value(opcode))
		wc->byte_len = ATOMIC_BYTES;
	if (failed)
		describe_error(wc, cqe, status_of(cqe));
	else if (cqe->op_own & CQE_HAS_PAYLOAD)
		wc->status = scatter_result(cq, sq, cqe, wc->byte_len);
	if (failed && !cqe_is_flushed(cqe))
		explain_send(sq, index, wc);
	sq_retire(sq, index, &wc->wr_id);
	return COMPLETED;
}

static void complete_receive(const struct cq *cq, struct rq *rq, const struct mlx5_cqe64 *cqe,
			     struct ibv_wc *wc)
{
	uint32_t slot = cqe_wqe_index_in(cqe, rq->slot_mask);

	describe_receive(wc, cqe);
	wc->wc_flags |= checksum_flag(rq, cqe);
	if (cqe->op_own & CQE_HAS_PAYLOAD)
		wc->status = scatter(cq, cqe, wc->byte_len, rq_segments(rq, slot), rq->most_sges);
	rq_retire_any(rq, slot, &wc->wr_id);
}

static enum verdict fail_receive(struct rq *rq, const struct mlx5_cqe64 *cqe, struct ibv_wc *wc)
{
	uint32_t slot = cqe_wqe_index_in(cqe, rq->slot_mask);

	if (rq_is_shared(rq) && cqe_error(cqe)->syndrome == MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR &&
	    cqe_error(cqe)->vendor_err_synd == MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT) {
		srq_repost(container_of(rq, struct srq, rq), slot);
		return SWALLOWED;
	}
	describe_failed_receive(wc, cqe, status_of(cqe));
	wc->wr_id = rq->wr_ids[slot];
	if (!cqe_is_flushed(cqe))
		explain_failure(wc, NULL, rq_segments(rq, slot), 0);
	rq_retire_any(rq, slot, &wc->wr_id);
	return COMPLETED;
}

static enum verdict complete_tagged(const struct cq *cq, struct rq *rq,
				    const struct mlx5_cqe64 *cqe, struct ibv_wc *wc)
{
	if (tag_event_takes_a_slot(cqe))
		complete_receive(cq, rq, cqe, wc);
	else if (cqe_is_receive(cqe))
		describe_receive(wc, cqe);
	else
		describe_send(wc, cqe, MLX5_OPCODE_NOP);
	return tag_list_complete(cq, rq, cqe, wc) ? COMPLETED : UNDECODED;
}

static enum verdict decode(struct cq *cq, const struct mlx5_cqe64 *cqe, struct ibv_wc *wc)
{
	struct sq *sq =
		cq_sender(cq, cqe) ?: directory_find(cq->queues, diverted, cqe_user_index(cqe));
	struct rq *rq = cq_receiver(cq, cqe);

	if (cqe_is_title(cqe) && !cq_expand(cq, (uintptr_t)cqe | cq->lap_parity))
		return UNDECODED;
	if (sq && (cqe_kind(cqe) == MLX5_CQE_REQ || cqe_kind(cqe) == MLX5_CQE_REQ_ERR))
		return complete_send(cq, sq, cqe, wc);
	if (rq && is_tag_event(rq, cqe))
		return complete_tagged(cq, rq, cqe, wc);
	if (rq && cqe_kind(cqe) == MLX5_CQE_RESP_ERR)
		return fail_receive(rq, cqe, wc);
	if (!rq || !cqe_is_receive(cqe))
		return UNDECODED;
	complete_receive(cq, rq, cqe, wc);
	return COMPLETED;
}

static OUT_OF_LINE enum verdict complete_any(struct cq *cq, const struct mlx5_cqe64 *cqe,
					     struct ibv_wc *wc)
{
	enum verdict verdict = decode(cq, cqe, wc);

	if (verdict == UNDECODED)
		note(LOG_ERRORS,
		     "CQ %#x: a completion of kind %u for QP %#x (user index %#x) belongs to no queue of this context",
		     cq->number, cqe_kind(cqe), cqe_qp_number(cqe), cqe_user_index(cqe));
	return verdict;
}

/* A QP that closes flushes every request that it still has, so failed sends take a short cut. */
enum verdict complete_carefully(struct cq *cq, const struct mlx5_cqe64 *cqe, struct ibv_wc *wc)
{
	bool failed_send = cqe_kind(cqe) == MLX5_CQE_REQ_ERR && !cqe_is_title(cqe);
	struct sq *sq = failed_send ? cq_sender(cq, cqe) : NULL;

	return sq ? complete_send(cq, sq, cqe, wc) : complete_any(cq, cqe, wc);
}
