/*
 * The fields of a completion queue entry. A 128-byte CQE has them in its second half; small
 * payloads arrive in the space that is left.
 */
#pragma once

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <string.h>

#include "mlx/provider/base/compiler.h"

#define CQE_SIZE 64U
#define NUMBER_MASK 0xffffffU /* of queues, user indices and the consumer's position */

/* The last byte, from the top: a kind, how the payload arrived, the solicited bit, the owner. */
#define CQE_KIND_SHIFT 4
#define CQE_HAS_PAYLOAD (MLX5_INLINE_SCATTER_32 | MLX5_INLINE_SCATTER_64)
#define CQE_SOLICITED 0x2U /* any kind may have it, errors too */

#define CQE_TAG_MATCHING 1 /* in `app` */

/* In `app_op`, for tag matching. */
enum tag_event {
	TAG_CONSUMED = 0x1,
	TAG_EXPECTED = 0x2,
	TAG_UNEXPECTED = 0x3,
	TAG_NONE = 0x4,
	TAG_APPENDED = 0x5,
	TAG_REMOVED = 0x6,
	TAG_SYNCED = 0x7,
	TAG_CONSUMED_RENDEZVOUS = 0x9,
	TAG_CONSUMED_MESSAGE = 0xa,
	TAG_CONSUMED_MESSAGE_RENDEZVOUS = 0xb,
	TAG_CANCELLED = 0xc,
};

INLINE unsigned int cqe_kind(const struct mlx5_cqe64 *cqe)
{
	return cqe->op_own >> CQE_KIND_SHIFT;
}

INLINE bool cqe_is_receive(const struct mlx5_cqe64 *cqe)
{
	return cqe_kind(cqe) >= MLX5_CQE_RESP_WR_IMM && cqe_kind(cqe) <= MLX5_CQE_RESP_SEND_INV;
}

/* The number that we gave the queue when we created it. */
INLINE uint32_t cqe_user_index(const struct mlx5_cqe64 *cqe)
{
	return be32toh(cqe->srqn_uidx) & NUMBER_MASK;
}

/* A raw packet's CQE has its flow tag here. */
INLINE uint32_t cqe_qp_number(const struct mlx5_cqe64 *cqe)
{
	return be32toh(cqe->sop_drop_qpn) & NUMBER_MASK;
}

INLINE unsigned int cqe_send_opcode(const struct mlx5_cqe64 *cqe)
{
	return *(FORCE const uint8_t *)&cqe->sop_drop_qpn;
}

/* The WQE's place in a ring. The mask drops the other half of a word that is quicker to load. */
INLINE uint32_t cqe_wqe_index_in(const struct mlx5_cqe64 *cqe, uint32_t ring_mask)
{
	__be32 word;

	memcpy(&word, (const uint8_t *)cqe + offsetof(struct mlx5_cqe64, signature) - sizeof(word),
	       sizeof(word));
	return be32toh(word) & ring_mask;
}

INLINE uint32_t cqe_byte_count(const struct mlx5_cqe64 *cqe)
{
	return be32toh(cqe->byte_cnt);
}

INLINE const void *cqe_payload(const struct mlx5_cqe64 *cqe)
{
	return cqe->op_own & MLX5_INLINE_SCATTER_32 ? cqe : cqe - 1;
}

/* As ibv_wc has it: an immediate stays big-endian, an invalidated key does not. */
INLINE __be32 cqe_immediate(const struct mlx5_cqe64 *cqe)
{
	if (cqe_kind(cqe) == MLX5_CQE_RESP_SEND_INV)
		return (FORCE __be32)be32toh(cqe->imm_inval_pkey);
	return cqe->imm_inval_pkey;
}

INLINE uint16_t cqe_pkey_index(const struct mlx5_cqe64 *cqe)
{
	return (uint16_t)be32toh(cqe->imm_inval_pkey);
}

/* flags_rqpn starts with a byte of these. */
#define CQE_GRH_BITS 0x30
#define CQE_SL_BITS 0x0f
#define CQE_PATH_BITS 0x7f /* of ml_path */

INLINE uint32_t cqe_source_qp(const struct mlx5_cqe64 *cqe)
{
	return be32toh(cqe->flags_rqpn) & NUMBER_MASK;
}

INLINE bool cqe_has_grh(const struct mlx5_cqe64 *cqe)
{
	return *(FORCE const uint8_t *)&cqe->flags_rqpn & CQE_GRH_BITS;
}

INLINE uint8_t cqe_service_level(const struct mlx5_cqe64 *cqe)
{
	return *(FORCE const uint8_t *)&cqe->flags_rqpn & CQE_SL_BITS;
}

INLINE uint8_t cqe_path_bits(const struct mlx5_cqe64 *cqe)
{
	return cqe->ml_path & CQE_PATH_BITS;
}

/* Only for frames. Verbs promises the flag for IPv4 alone. */
INLINE bool cqe_checksums_good(const struct mlx5_cqe64 *cqe)
{
	const uint8_t both = MLX5_CQE_L3_OK | MLX5_CQE_L4_OK;

	return (cqe->hds_ip_ext & both) == both &&
	       (cqe->l4_hdr_type_etc >> 2 & 3) == MLX5_CQE_L3_HDR_TYPE_IPV4;
}

INLINE const struct mlx5_err_cqe *cqe_error(const struct mlx5_cqe64 *cqe)
{
	return (const void *)cqe;
}

INLINE bool cqe_is_flushed(const struct mlx5_cqe64 *cqe)
{
	return cqe_error(cqe)->syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
}
