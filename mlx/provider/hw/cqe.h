/*
 * The fields of a completion queue entry. A 128-byte CQE has them in its second half; small
 * payloads arrive in the space that is left.
 */
#pragma once

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "mlx/provider/base/compiler.h"

#define CQE_SIZE 64U
#define NUMBER_MASK 0xffffffU /* of queues, user indices and the consumer's position */

/* The last byte, from the top: a kind, a format, the solicited bit, the owner. */
#define CQE_KIND_SHIFT 4
#define CQE_FORMAT (MLX5_INLINE_SCATTER_32 | MLX5_INLINE_SCATTER_64)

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

INLINE bool is_receive_kind(unsigned int kind)
{
	return kind >= MLX5_CQE_RESP_WR_IMM && kind <= MLX5_CQE_RESP_SEND_INV;
}

INLINE bool cqe_is_receive(const struct mlx5_cqe64 *cqe)
{
	return is_receive_kind(cqe_kind(cqe));
}

/* Either bit of the format says where a payload is. Both at once mark a title of compressed CQEs.
 */
INLINE bool is_compressed(unsigned int op_own)
{
	return (op_own & CQE_FORMAT) == CQE_FORMAT;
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

INLINE uint16_t cqe_wqe_counter(const struct mlx5_cqe64 *cqe)
{
	return be16toh(cqe->wqe_counter);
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
INLINE __be32 cqe_immediate(const struct mlx5_cqe64 *cqe, unsigned int kind)
{
	if (unlikely(kind == MLX5_CQE_RESP_SEND_INV))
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

INLINE uint16_t cqe_source_lid(const struct mlx5_cqe64 *cqe)
{
	return be16toh(cqe->slid);
}

/* These two are for the kinds of receive. */

INLINE enum ibv_wc_opcode cqe_receive_opcode(unsigned int kind)
{
	return kind == MLX5_CQE_RESP_WR_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
}

INLINE unsigned int cqe_receive_flags(const struct mlx5_cqe64 *cqe, unsigned int kind)
{
	static const uint8_t by_kind[] = {
		[MLX5_CQE_RESP_WR_IMM] = IBV_WC_WITH_IMM,
		[MLX5_CQE_RESP_SEND_IMM] = IBV_WC_WITH_IMM,
		[MLX5_CQE_RESP_SEND_INV] = IBV_WC_WITH_INV,
	};

	return by_kind[kind] |
	       (*(FORCE const uint8_t *)&cqe->flags_rqpn & CQE_GRH_BITS ? IBV_WC_GRH : 0);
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

INLINE uint8_t cqe_vendor_error(const struct mlx5_cqe64 *cqe)
{
	return cqe_error(cqe)->vendor_err_synd;
}

/* The adapter has dropped a message because its buffer was not resident. */
INLINE bool cqe_is_page_fault(const struct mlx5_cqe64 *cqe)
{
	return cqe_error(cqe)->syndrome == MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR &&
	       cqe_vendor_error(cqe) == MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT;
}
