/* Binding a memory window and invalidating a key. Both are UMR WQEs, which rewrite a key's context.
 */
#pragma once

#include "mlx/hw/segments.h"

/* After the control segment. A bind's one translation entry is padded to a block. */
#define KEY_CHANGE_MOST_UNITS                                                                  \
	(UNITS_OF(struct mlx5_wqe_umr_ctrl_seg) + UNITS_OF(struct mlx5_wqe_mkey_context_seg) + \
	 UNITS_PER_BLOCK)

#define ANY_QP 0xffffffU
#define KEY_TAG_MASK 0xffU

/* The fields of a key's context that a change applies to. */
#define KEY_FIELD(name) MLX5_WQE_UMR_CTRL_MKEY_MASK_##name
#define KEY_RIGHTS                                                       \
	(KEY_FIELD(ACCESS_LOCAL_WRITE) | KEY_FIELD(ACCESS_REMOTE_READ) | \
	 KEY_FIELD(ACCESS_REMOTE_WRITE) | KEY_FIELD(ACCESS_ATOMIC))

/* From ibv_access_flags to those of a key's context. */
uint8_t key_rights(unsigned int access);
/* Returns an errno value. */
int key_change_check(const struct ibv_send_wr *wr, uint32_t qp_number);
/* Writes what follows the control segment, and returns its size in units. */
unsigned int put_key_change(union unit *at, const struct ibv_send_wr *wr, uint32_t qp_number);

/* It goes where other WQEs have their immediate. */
INLINE uint32_t key_to_change(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_BIND_MW ? wr->bind_mw.mw->rkey : wr->invalidate_rkey;
}
