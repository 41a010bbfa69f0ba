/*
 * The careful path of ibv_wr_*. A builder appends a WQE's header, and setters complete it. Only
 * ibv_wr_complete can report an error, so the first is kept, and the calls after it do nothing.
 */
#pragma once

#include "mlx/provider/queue/qp.h"
#include "mlx/provider/queue/request.h"

/* A builder's request has only the fields that its opcode uses: clearing the rest would cost more.
 */
INLINE void batch_describe(const struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, __be32 immediate,
			   struct ibv_send_wr *wr)
{
	wr->opcode = opcode;
	wr->wr_id = qp->wr_id;
	wr->send_flags = qp->wr_flags;
	wr->imm_data = immediate;
}

INLINE void batch_describe_bind(const struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
				const struct ibv_mw_bind_info *range, struct ibv_send_wr *wr)
{
	batch_describe(qp, IBV_WR_BIND_MW, 0, wr);
	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = rkey;
	wr->bind_mw.bind_info = *range;
}

INLINE void batch_describe_tso(const struct ibv_qp_ex *qp, void *header, uint16_t header_size,
			       uint16_t mss, struct ibv_send_wr *wr)
{
	batch_describe(qp, IBV_WR_TSO, 0, wr);
	wr->tso.hdr = header;
	wr->tso.hdr_sz = header_size;
	wr->tso.mss = mss;
}

/* A request keeps the key to invalidate where others have their immediate. */
INLINE __be32 as_immediate(uint32_t rkey)
{
	return (FORCE __be32)rkey;
}

/* Installs ibv_wr_abort, and builders and destinations that refuse what does not suit the QP. */
void batch_offer(struct ibv_qp_ex *qp);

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
void batch_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t header_size, uint16_t mss);
void batch_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		   const struct ibv_mw_bind_info *range);
void batch_local_inv(struct ibv_qp_ex *qp, uint32_t rkey);
void batch_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length);
void batch_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges);
void batch_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length);
void batch_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				const struct ibv_data_buf *buffers);
int batch_complete(struct ibv_qp_ex *qp);

/* Keeps the error for ibv_wr_complete. */
void batch_fail(struct sq *sq, int error);
/* Ends the last WQE, or fails the batch if that is unfinished. Returns whether the batch is still
 * good. */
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

INLINE uint32_t batch_start_of_last(const struct sq *sq)
{
	return sq->head.cursor - cursor_after(0, blocks_for(wqe_units(sq->batch.last)));
}

/* Takes back the unit that a quick builder counted for a payload. */
INLINE void batch_take_back_room(struct sq *sq)
{
	uint32_t start = batch_start_of_last(sq);
	unsigned int blocks = blocks_for(wqe_units(sq->batch.last) - 1);

	add_units(sq->batch.last, -1U);
	sq_resize_last(sq, start, cursor_after(start, blocks));
	sq->obstacles &= ~ROOM_FOR_DATA;
}

/* What a WQE with a payload still awaits when its builder has run. */
INLINE uint32_t awaited_after_builder(enum transport transport)
{
	bool addressed = transport == XRC || transport == DATAGRAM || transport == DYNAMIC;

	return addressed ? AWAITS_DATA | AWAITS_ADDRESS : AWAITS_DATA;
}
