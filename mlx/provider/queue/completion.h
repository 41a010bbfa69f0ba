/*
 * How a CQE becomes a work completion. As with requests there are two paths: the quick one
 * (mlx/provider/path/) takes ordinary successes, and the careful one here takes any CQE at all.
 */
#pragma once

#include "mlx/provider/queue/cq.h"
#include "mlx/provider/queue/request.h"

/* The fields of a completion that follow from its opcode alone. */
struct wc_template {
	alignas(CACHE_LINE) struct ibv_wc wc;
};

/* By the adapter's opcode, and by the kind of CQE. */
extern INTERNAL const struct wc_template send_templates[MLX5_OPCODE_ATOMIC_FA + 1];
extern INTERNAL const struct wc_template receive_templates[MLX5_CQE_RESP_SEND_INV + 1];

enum verdict {
	COMPLETED,
	SWALLOWED, /* it was for us, not for the caller */
	UNDECODED, /* it names no queue of ours, or is of no kind that we know; nothing was changed
		    */
};

/* Delivers any payload, frees the WQE and fills `wc`. The caller moves past the CQE. */
enum verdict complete_carefully(struct cq *cq, const struct mlx5_cqe64 *cqe, struct ibv_wc *wc);

/* Says what failed. `wqe` is the send WQE; for a receive it is null, and `segment` is the first. */
COLD void explain_failure(const struct ibv_wc *wc, const union unit *wqe, const union unit *segment,
			  unsigned int transport_units);

/* Copies a payload from its CQE to a scatter list. Returns the completion's status. */
INLINE enum ibv_wc_status scatter(const struct cq *cq, const struct mlx5_cqe64 *cqe,
				  uint32_t length, const union unit *segments, size_t count)
{
	const union unit *end = segments + count;
	const uint8_t *payload = cqe_payload(cqe);

	if (length > (cqe->op_own & MLX5_INLINE_SCATTER_32 ? CQE_SIZE / 2 : cq->stride - CQE_SIZE))
		return IBV_WC_GENERAL_ERR;
	for (; length; segments++) {
		uint32_t part;

		/* A count of zero is the terminator of a short list. */
		if (segments == end || !segments->pointer.byte_count)
			return IBV_WC_LOC_LEN_ERR;
		part = smaller(length, be32toh(segments->pointer.byte_count));
		assume(part <= CQE_SIZE);
		if (segments->pointer.lkey != cq->null_key)
			copy_short(pointer_from(be64toh(segments->pointer.addr)), payload, part);
		payload += part;
		length -= part;
	}
	return IBV_WC_SUCCESS;
}

INLINE enum ibv_wc_opcode key_change_done(struct sq *sq, uint32_t cursor)
{
	uint64_t request = key_change_record(sq, cursor)->wr_id;

	if (request == IBV_WR_DRIVER1)
		return (enum ibv_wc_opcode)MLX5DV_WC_UMR;
	return request == IBV_WR_BIND_MW ? IBV_WC_BIND_MW : IBV_WC_LOCAL_INV;
}

INLINE unsigned int checksum_flag(const struct rq *rq, const struct mlx5_cqe64 *cqe)
{
	return rq->kind == RQ_OWN_FRAMES && cqe_checksums_good(cqe) ? IBV_WC_IP_CSUM_OK : 0;
}

INLINE unsigned int receive_flags(const struct mlx5_cqe64 *cqe)
{
	return receive_templates[cqe_kind(cqe)].wc.wc_flags | (cqe_has_grh(cqe) ? IBV_WC_GRH : 0);
}

/* These fill all but wr_id. */

INLINE void describe_send(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe, unsigned int opcode)
{
	*wc = send_templates[opcode].wc;
	wc->byte_len = cqe_byte_count(cqe);
	wc->qp_num = cqe_qp_number(cqe);
}

INLINE void describe_receive(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe)
{
	wc->status = IBV_WC_SUCCESS;
	wc->opcode = receive_templates[cqe_kind(cqe)].wc.opcode;
	wc->vendor_err = 0;
	wc->byte_len = cqe_byte_count(cqe);
	wc->imm_data = cqe_immediate(cqe);
	wc->qp_num = cqe_qp_number(cqe);
	wc->src_qp = cqe_source_qp(cqe);
	wc->wc_flags = receive_flags(cqe);
	wc->pkey_index = cqe_pkey_index(cqe);
	wc->slid = be16toh(cqe->slid);
	wc->sl = cqe_service_level(cqe);
	wc->dlid_path_bits = cqe_path_bits(cqe);
}

INLINE void describe_error(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
			   enum ibv_wc_status status)
{
	wc->status = status;
	wc->vendor_err = cqe_error(cqe)->vendor_err_synd;
	wc->byte_len = 0;
	wc->wc_flags = 0;
	wc->qp_num = cqe_qp_number(cqe);
}

INLINE void describe_failed_receive(struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
				    enum ibv_wc_status status)
{
	*wc = (struct ibv_wc){ .opcode = IBV_WC_RECV };
	describe_error(wc, cqe, status);
}
