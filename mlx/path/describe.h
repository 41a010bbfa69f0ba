/*
 * describe_send and describe_receive for the quick path. An ibv_wc is mostly a CQE's bytes in
 * another order, so where the processor can shuffle bytes, a few instructions fill all of it.
 */
#pragma once

#include "mlx/queue/completion.h"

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

/* From status to wc_flags. The CQE's second half gives byte_len and qp_num. */
INLINE void describe_common(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
			    const struct wc_template *template)
{
	const __m256i order = _mm256_setr_epi8(NONE, NONE, NONE, SWAP32(byte_cnt), NONE,
					       LOW24(sop_drop_qpn), NONE, NONE);
	__m256i fields =
		_mm256_shuffle_epi8(_mm256_loadu_si256((const void *)&cqe->srqn_uidx), order);

	_mm256_storeu_si256((void *)&wc->status,
			    fields | _mm256_loadu_si256((const void *)&template->wc.status));
}

INLINE void describe_send_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
				  unsigned int opcode)
{
	describe_common(wc, cqe, &send_templates[opcode]);
}

/* Not for a send with invalidate, whose key changes byte order. */
INLINE void describe_receive_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
				     unsigned int kind)
{
	const struct wc_template *template = &receive_templates[kind];
	/* src_qp, wc_flags, pkey_index, slid, sl and dlid_path_bits */
	const __m128i order =
		_mm_setr_epi8(LOW24(flags_rqpn), BYTE_OF(flags_rqpn, 0), -1, -1, -1, -1, -1,
			      SWAP16(slid), BYTE_OF(flags_rqpn, 0), BYTE_OF(ml_path, 0), -1, -1);
	const __m128i bits = _mm_setr_epi32(-1, CQE_GRH_BITS, -1, CQE_PATH_BITS << 8 | CQE_SL_BITS);
	const __m128i ceilings = _mm_setr_epi32(-1, IBV_WC_GRH, -1, -1);
	__m128i source = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)cqe + 1), order);

	describe_common(wc, cqe, template);
	_mm_storeu_si128((void *)&wc->src_qp,
			 _mm_min_epu8(source & bits, ceilings) |
				 _mm_loadu_si128((const void *)&template->wc.src_qp));
	wc->imm_data = cqe->imm_inval_pkey;
	wc->pkey_index = cqe_pkey_index(cqe);
}

#else

INLINE void describe_send_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
				  unsigned int opcode)
{
	describe_send(wc, cqe, opcode);
}

INLINE void describe_receive_quickly(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
				     unsigned int kind)
{
	(void)kind;
	describe_receive(wc, cqe);
}

#endif
