/*
 * describe_send and describe_receive for the quick path. An ibv_wc is mostly a CQE's bytes in
 * another order, so where the processor can shuffle bytes, a few instructions fill all of it.
 */
#pragma once

#include "mlx/provider/queue/completion.h"

#ifdef __AVX2__

#define NONE -1, -1, -1, -1
/* A big-endian field, by its offset in the 16 bytes of the CQE that hold it, as a 32-bit number. */
#define BYTE_OF(field, n) ((offsetof(struct mlx5_cqe64, field) + (n)) % 16)
#define SWAP16(field) BYTE_OF(field, 1), BYTE_OF(field, 0)
#define LOW24(field) BYTE_OF(field, 3), BYTE_OF(field, 2), BYTE_OF(field, 1), -1
#define SWAP32(field) BYTE_OF(field, 3), BYTE_OF(field, 2), SWAP16(field)

static_assert(offsetof(struct ibv_wc, status) == 8 && offsetof(struct ibv_wc, src_qp) == 32 &&
		      sizeof(struct ibv_wc) == 48,
	      "the shuffles below follow ibv_wc's layout");

INLINE __m256i load_32(const void *bytes)
{
	return _mm256_loadu_si256(bytes);
}

/* From status to wc_flags. The CQE's second half gives byte_len and qp_num. */
INLINE void describe_send_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe, size_t opcode)
{
	const __m256i order = _mm256_setr_epi8(NONE, NONE, NONE, SWAP32(byte_cnt), NONE,
					       LOW24(sop_drop_qpn), NONE, NONE);
	__m256i fields = _mm256_shuffle_epi8(load_32(&cqe->srqn_uidx), order);

	_mm256_storeu_si256((void *)&wc->status,
			    fields | load_32(&send_templates[opcode].wc.status));
}

/*
 * A shuffle cannot cross the middle of a vector, so this first gives each half the words it needs:
 * imm_inval_pkey, qp_num and byte_cnt; then ml_path, slid, flags_rqpn and imm_inval_pkey again.
 */
INLINE __m256i receive_words(const struct mlx5_cqe64 *cqe)
{
	__m256i words = _mm256_blend_epi32(load_32((const uint8_t *)cqe + 16),
					   load_32(&cqe->srqn_uidx), 1 << 6);

	return _mm256_permutevar8x32_epi32(words, _mm256_setr_epi32(0, 5, 6, 7, 0, 1, 2, 5));
}

/* The low half of imm_inval_pkey, which is the last word. */
#define PKEY_INDEX 15, 14
/* From vendor_err to the end, as bytes of receive_words. */
#define RECEIVE_ORDER(...)                                                                         \
	{                                                                                          \
		{                                                                                  \
			NONE, SWAP32(byte_cnt), __VA_ARGS__, LOW24(sop_drop_qpn),                  \
				LOW24(flags_rqpn), BYTE_OF(flags_rqpn, 0), -1, -1, -1, PKEY_INDEX, \
				SWAP16(slid), BYTE_OF(flags_rqpn, 0), BYTE_OF(ml_path, 0), -1, -1  \
		}                                                                                  \
	}
#define AS_IT_IS(field) BYTE_OF(field, 0), BYTE_OF(field, 1), BYTE_OF(field, 2), BYTE_OF(field, 3)

INLINE void describe_receive_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe, size_t kind)
{
	static const struct {
		alignas(struct wc_template) int8_t bytes[sizeof(__m256i)];
	} orders[COUNT(receive_templates)] = {
		[MLX5_CQE_RESP_WR_IMM] = RECEIVE_ORDER(AS_IT_IS(imm_inval_pkey)),
		[MLX5_CQE_RESP_SEND] = RECEIVE_ORDER(AS_IT_IS(imm_inval_pkey)),
		[MLX5_CQE_RESP_SEND_IMM] = RECEIVE_ORDER(AS_IT_IS(imm_inval_pkey)),
		[MLX5_CQE_RESP_SEND_INV] = RECEIVE_ORDER(SWAP32(imm_inval_pkey)),
	};
	const __m256i bits = _mm256_setr_epi32(-1, -1, -1, -1, -1, CQE_GRH_BITS, -1,
					       CQE_PATH_BITS << 8 | CQE_SL_BITS);
	const __m256i ceilings = _mm256_setr_epi32(-1, -1, -1, -1, -1, IBV_WC_GRH, -1, -1);
	const struct ibv_wc *template = &receive_templates[kind].wc;
	__m256i fields = _mm256_shuffle_epi8(receive_words(cqe), load_32(orders[kind].bytes));

	_mm256_storeu_si256((void *)&wc->vendor_err, _mm256_min_epu8(fields & bits, ceilings) |
							     load_32(&template->vendor_err));
	memcpy(&wc->status, &template->status, sizeof(wc->status) + sizeof(wc->opcode));
}

#else

INLINE void describe_send_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe, size_t opcode)
{
	describe_send(wc, cqe, opcode);
}

INLINE void describe_receive_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe, size_t kind)
{
	(void)kind;
	describe_receive(wc, cqe);
}

#endif
