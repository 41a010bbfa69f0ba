#include "mlx/queue/key_change.h"

#include <inttypes.h>

#include "mlx/base/explain.h"

#define LONGEST_WINDOW (1ULL << 31)

int key_change_check(const struct ibv_send_wr *wr, uint32_t qp_number)
{
	const struct ibv_mw_bind_info *range = &wr->bind_mw.bind_info;

	if (wr->opcode != IBV_WR_BIND_MW)
		return 0;
	if (!wr->bind_mw.mw || (range->length && !range->mr))
		return invalid("QP %#x: a bind's window (mw) or region (mr) is null", qp_number);
	if (range->length > LONGEST_WINDOW) {
		explain(LOG_ERRORS, "QP %#x: a bind's length is %" PRIu64 "; the limit is %llu",
			qp_number, range->length, LONGEST_WINDOW);
		return EOPNOTSUPP;
	}
	return 0;
}

uint8_t key_rights(unsigned int access)
{
	return (access & IBV_ACCESS_LOCAL_WRITE ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_LOCAL_WRITE
						: 0) |
	       (access & IBV_ACCESS_REMOTE_READ ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ
						: 0) |
	       (access & IBV_ACCESS_REMOTE_WRITE ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE
						 : 0) |
	       (access & IBV_ACCESS_REMOTE_ATOMIC ? MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_ATOMIC : 0);
}

/* Piece by piece, since the compiler would clear anything longer with a slow string instruction. */
INLINE void clear_units(union unit *at, unsigned int count)
{
#pragma GCC unroll 8
	for (unsigned int i = 0; i < count; i++) {
		at[i] = (union unit){ 0 };
		__asm__("" : "+m"(at[i]));
	}
}

unsigned int put_key_change(union unit *at, const struct ibv_send_wr *wr, uint32_t qp_number)
{
	struct mlx5_wqe_umr_ctrl_seg *change = (void *)at;
	struct mlx5_wqe_mkey_context_seg *key = (void *)(change + 1);
	union unit *translation = at + KEY_CHANGE_MOST_UNITS - UNITS_PER_BLOCK;
	const struct ibv_mw_bind_info *range = &wr->bind_mw.bind_info;
	bool binds = wr->opcode == IBV_WR_BIND_MW;
	/* A type 2 window belongs to the QP that bound it. Only such keys can be invalidated. */
	bool tied = !binds || wr->bind_mw.mw->type == IBV_MW_TYPE_2;
	uint64_t fields = KEY_FIELD(FREE) | KEY_FIELD(MKEY) | (tied ? KEY_FIELD(QPN) : 0);
	uint32_t tag = binds ? wr->bind_mw.rkey & KEY_TAG_MASK : 0;

	clear_units(at, KEY_CHANGE_MOST_UNITS - UNITS_PER_BLOCK);
	change->flags = MLX5_WQE_UMR_CTRL_FLAG_INLINE | MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET;
	if (!binds || !range->length) {
		change->flags |= tied ? MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN : 0;
		change->mkey_mask = htobe64(fields);
		key->free = MLX5_WQE_MKEY_CONTEXT_FREE;
		key->qpn_mkey = htobe32(ANY_QP << 8 | tag);
		return KEY_CHANGE_MOST_UNITS - UNITS_PER_BLOCK;
	}

	change->flags |= tied ? MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE : 0;
	change->mkey_mask = htobe64(fields | KEY_FIELD(LEN) | KEY_FIELD(START_ADDR) | KEY_RIGHTS);
	change->klm_octowords = htobe16(UNITS_PER_BLOCK);
	key->access_flags = key_rights(range->mw_access_flags);
	key->qpn_mkey = htobe32((tied ? qp_number : ANY_QP) << 8 | tag);
	key->start_addr = htobe64(range->mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : range->addr);
	key->len = htobe64(range->length);
	/* A translation entry is laid out like a data segment. */
	put_pointer(translation, range->addr, range->length, range->mr->lkey);
	clear_units(translation + 1, UNITS_PER_BLOCK - 1);
	return KEY_CHANGE_MOST_UNITS;
}
