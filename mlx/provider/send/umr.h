/*
 * Binding a memory window and invalidating a key. Both are UMR WQEs, which rewrite a key's context:
 *
 *     control | what to change (3 DS) | the new context (4 DS) | for a bind, a translation (4 DS)
 */
#pragma once

#include "mlx/provider/hw/umr.h"
#include "mlx/provider/send/sq.h"

/* A bind of no length frees the window, as an invalidation does. */
INLINE bool binds_a_range(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_BIND_MW && wr->bind_mw.bind_info.length;
}

/* `ds` gets the WQE's size. */
INLINE enum refusal check_umr(struct sq *sq, const struct ibv_send_wr *wr, size_t *ds)
{
	const struct ibv_mw_bind_info *range = &wr->bind_mw.bind_info;

	*ds = binds_a_range(wr) ? BIND_DS : UMR_HEADER_DS;
	if (wr->opcode != IBV_WR_BIND_MW)
		return ACCEPTED;
	if (unlikely(range->length > KLM_MOST_BYTES))
		return refuse(sq, WINDOW_TOO_LONG, range->length);
	return unlikely(!wr->bind_mw.mw || (range->length && !range->mr)) ? NULL_WINDOW : ACCEPTED;
}

/* The key to change goes where other WQEs have their immediate. */
INLINE uint32_t umr_key(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_BIND_MW ? wr->bind_mw.mw->rkey : wr->invalidate_rkey;
}

/* Writes all that follows the control segment. */
INLINE void put_umr(union segment *at, const struct ibv_send_wr *wr, uint32_t qp_number)
{
	union segment *context = at + DS_OF(struct mlx5_wqe_umr_ctrl_seg);
	union segment *klm = context + DS_OF(struct mlx5_wqe_mkey_context_seg);
	const struct ibv_mw_bind_info *range = &wr->bind_mw.bind_info;
	const uint8_t flags = MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET;
	bool binds = wr->opcode == IBV_WR_BIND_MW;
	/* A type 2 window belongs to the QP that bound it. Only such keys can be invalidated. */
	bool tied = !binds || wr->bind_mw.mw->type == IBV_MW_TYPE_2;
	uint64_t fields = MKEY_MASK(FREE) | MKEY_MASK(MKEY) | (tied ? MKEY_MASK(QPN) : 0);
	uint32_t new_key = binds ? wr->bind_mw.rkey : 0;

	if (binds_a_range(wr)) {
		put_umr_control(at, flags | (tied ? MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE : 0),
				DS_PER_WQEBB,
				fields | MKEY_MASK(LEN) | MKEY_MASK(START_ADDR) | KEY_RIGHTS);
		put_mkey_context(context, 0, key_rights(range->mw_access_flags),
				 tied ? qp_number : ANY_QP, new_key,
				 range->mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : range->addr,
				 range->length);
		/* A KLM is laid out like a data segment. */
		put_data_segment(klm, range->addr, range->length, range->mr->lkey);
		klm[1] = klm[2] = klm[3] = (union segment){ 0 };
	} else {
		put_umr_control(at, flags | (tied ? MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN : 0), 0,
				fields);
		put_mkey_context(context, MLX5_WQE_MKEY_CONTEXT_FREE, 0, ANY_QP, new_key, 0, 0);
	}
}
