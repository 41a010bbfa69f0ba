/* Binding a memory window and invalidating a key. Both are UMR WQEs, which rewrite a key's context.
 */
#pragma once

#include "mlx/provider/hw/segments.h"

/* After the control segment. A bind adds one translation entry, padded to a block. */
#define KEY_CHANGE_FEWEST_UNITS \
	(UNITS_OF(struct mlx5_wqe_umr_ctrl_seg) + UNITS_OF(struct mlx5_wqe_mkey_context_seg))
#define KEY_CHANGE_MOST_UNITS (KEY_CHANGE_FEWEST_UNITS + UNITS_PER_BLOCK)

#define ANY_QP 0xffffffU
#define KEY_TAG_MASK 0xffU

/* The fields of a key's context that a change applies to. */
#define KEY_FIELD(name) MLX5_WQE_UMR_CTRL_MKEY_MASK_##name
#define KEY_RIGHTS                                                       \
	(KEY_FIELD(ACCESS_LOCAL_WRITE) | KEY_FIELD(ACCESS_REMOTE_READ) | \
	 KEY_FIELD(ACCESS_REMOTE_WRITE) | KEY_FIELD(ACCESS_ATOMIC))

#define LONGEST_WINDOW (1ULL << 31)

#define KEY_RIGHT(access, name, right) \
	((access)&IBV_ACCESS_##name ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_##right : 0)

/* From ibv_access_flags to those of a key's context. */
INLINE uint8_t key_rights(unsigned int access)
{
	return KEY_RIGHT(access, LOCAL_WRITE, LOCAL_WRITE) |
	       KEY_RIGHT(access, REMOTE_READ, REMOTE_READ) |
	       KEY_RIGHT(access, REMOTE_WRITE, REMOTE_WRITE) |
	       KEY_RIGHT(access, REMOTE_ATOMIC, ATOMIC);
}

/* Whether a bind is valid and has a length. */
INLINE bool binds_a_range(const struct ibv_send_wr *wr)
{
	const struct ibv_mw_bind_info *range = &wr->bind_mw.bind_info;

	return wr->bind_mw.mw && range->length - 1 < LONGEST_WINDOW && range->mr;
}

INLINE bool key_change_is_valid(const struct ibv_send_wr *wr)
{
	return wr->opcode != IBV_WR_BIND_MW || binds_a_range(wr) ||
	       (wr->bind_mw.mw && !wr->bind_mw.bind_info.length);
}

/* Explains one that is not. Returns an errno value. */
COLD int key_change_refuse(const struct ibv_send_wr *wr, uint32_t qp_number);

/* After the control segment. A bind of no length frees the window, as an invalidation does. */
INLINE unsigned int key_change_units(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_BIND_MW && wr->bind_mw.bind_info.length
		       ? KEY_CHANGE_MOST_UNITS
		       : KEY_CHANGE_FEWEST_UNITS;
}

struct key_change {
	__be32 key; /* it goes where other WQEs have their immediate */
	uint32_t tag;
	uint32_t qp_number;
	bool tied; /* A type 2 window belongs to the QP that bound it. Only such keys can be
		      invalidated. */
	const struct ibv_mw_bind_info *range;
};

INLINE struct key_change key_change_of(const struct ibv_send_wr *wr, unsigned int opcode,
				       uint32_t qp_number)
{
	if (opcode == IBV_WR_LOCAL_INV)
		return (struct key_change){ htobe32(wr->invalidate_rkey), .tied = true };
	return (struct key_change){ htobe32(wr->bind_mw.mw->rkey), wr->bind_mw.rkey & KEY_TAG_MASK,
				    qp_number, wr->bind_mw.mw->type == IBV_MW_TYPE_2,
				    &wr->bind_mw.bind_info };
}

/* The first unit of mlx5_wqe_umr_ctrl_seg; two of zeros follow. */
INLINE void put_key_request(union unit *at, uint8_t checks, uint16_t translation_units,
			    uint64_t fields)
{
	uint64_t flags =
		MLX5_WQE_UMR_CTRL_FLAG_INLINE | MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET | checks;

	put_halves(at, flags << 56 | (uint64_t)translation_units << 16, fields);
	at[1] = at[2] = (union unit){ 0 };
}

/* The first two units of mlx5_wqe_mkey_context_seg; two of zeros follow. */
INLINE void put_key_context(union unit *at, uint8_t state, uint8_t rights, uint32_t qp_and_tag,
			    uint64_t start, uint32_t length)
{
	put_words(at, (uint32_t)state << 24 | (uint32_t)rights << 8, qp_and_tag, 0, 0);
	put_halves(at + 1, start, length);
	at[2] = at[3] = (union unit){ 0 };
}

/* Writes the `units` that follow the control segment. */
INLINE void put_key_change(union unit *at, const struct key_change *change, unsigned int units)
{
	union unit *context = at + UNITS_OF(struct mlx5_wqe_umr_ctrl_seg);
	union unit *translation = context + UNITS_OF(struct mlx5_wqe_mkey_context_seg);
	const struct ibv_mw_bind_info *range = change->range;
	bool tied = change->tied;
	uint64_t fields = KEY_FIELD(FREE) | KEY_FIELD(MKEY) | (tied ? KEY_FIELD(QPN) : 0);

	if (units == KEY_CHANGE_FEWEST_UNITS) {
		put_key_request(at, tied ? MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN : 0, 0, fields);
		put_key_context(context, MLX5_WQE_MKEY_CONTEXT_FREE, 0, ANY_QP << 8 | change->tag,
				0, 0);
		return;
	}
	put_key_request(at, tied ? MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE : 0, UNITS_PER_BLOCK,
			fields | KEY_FIELD(LEN) | KEY_FIELD(START_ADDR) | KEY_RIGHTS);
	put_key_context(context, 0, key_rights(range->mw_access_flags),
			(tied ? change->qp_number : ANY_QP) << 8 | change->tag,
			range->mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : range->addr,
			range->length);
	/* A translation entry is laid out like a data segment. */
	put_pointer(translation, range->addr, range->length, range->mr->lkey);
	translation[1] = translation[2] = translation[3] = (union unit){ 0 };
}
