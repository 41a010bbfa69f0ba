/*
 * The careful path of ibv_wr_*. A builder appends a WQE's header, and setters complete it. Only
 * ibv_wr_complete can report an error, so the first is kept, and the calls after it do nothing.
 */
#pragma once

#include "mlx/queue/qp.h"
#include "mlx/queue/request.h"

/* A builder's request has only the fields that its opcode uses: clearing the rest would cost more.
 */
INLINE void batch_describe(const struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode,
			   struct ibv_send_wr *wr)
{
	wr->opcode = opcode;
	wr->wr_id = qp->wr_id;
	wr->send_flags = qp->wr_flags;
}

/* Any builder. */
void batch_build(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr);

/* Each has the meaning of the ibv_wr_* call of its name. */
void batch_send(struct ibv_qp_ex *qp);
void batch_send_imm(struct ibv_qp_ex *qp, __be32 immediate);
void batch_send_inv(struct ibv_qp_ex *qp, uint32_t rkey);
void batch_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address);
void batch_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 immediate);
void batch_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address);
void batch_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t compare,
			  uint64_t swap);
void batch_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add);
void batch_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length);
void batch_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges);
void batch_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length);
void batch_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				const struct ibv_data_buf *buffers);
int batch_complete(struct ibv_qp_ex *qp);
void batch_abort(struct ibv_qp_ex *qp);

/* Keeps the error for ibv_wr_complete. */
void batch_fail(struct sq *sq, int error);
/* Fails the batch if its last WQE is unfinished. Returns whether the batch is still good. */
bool batch_sound_so_far(struct sq *sq);

/* For a destination that the last WQE does not await, or that is null. */
void batch_refuse_destination(struct sq *sq);

/* Returns the transport's segment of the last WQE, if that awaits a destination of this kind. */
INLINE union unit *take_destination(struct sq *sq, bool fitting)
{
	if (unlikely(!(sq->obstacles & AWAITS_ADDRESS) || !fitting)) {
		batch_refuse_destination(sq);
		return NULL;
	}
	sq->obstacles &= ~AWAITS_ADDRESS;
	assume(sq->batch.last);
	return sq->batch.last + 1;
}

/* What a WQE still needs when its builder has run. */
INLINE uint32_t awaited_after(enum transport transport, unsigned int opcode)
{
	uint32_t awaited = is_atomic(opcode) ? AWAITS_RESULT_BUFFER : 0;

	if (transport == XRC || transport == DATAGRAM || transport == DYNAMIC)
		awaited |= AWAITS_ADDRESS;
	if (transport == ETHERNET)
		awaited |= AWAITS_PAYLOAD;
	return awaited;
}
