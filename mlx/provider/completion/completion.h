/* What a CQE comes to, and the payload that a small one carries. */
#pragma once

#include "mlx/provider/completion/cq.h"

/* What takes the CQE's queue to know. The other fields of an ibv_wc are the CQE's own. */
struct completion {
	uint64_t wr_id;
	enum ibv_wc_status status;
	enum ibv_wc_opcode opcode;
	unsigned int flags; /* beyond those of cqe_receive_flags */
};

/* Copies a payload from its CQE to a list of data segments. Returns the completion's status. */
INLINE enum ibv_wc_status scatter(const struct cq *cq, const struct mlx5_cqe64 *cqe,
				  uint32_t length, const union segment *at, size_t count)
{
	const uint8_t *payload = cqe_payload(cqe);

	if (unlikely(length >
		     (payload == (const void *)cqe ? CQE_SIZE / 2 : cq->stride - CQE_SIZE)))
		return IBV_WC_GENERAL_ERR;
	for (; length; at++, count--) {
		uint32_t part;

		/* A byte count of zero is the terminator of a short list. */
		if (unlikely(!count || !at->data.byte_count))
			return IBV_WC_LOC_LEN_ERR;
		part = smaller(length, be32toh(at->data.byte_count));
		assume(part <= CQE_SIZE);
		if (likely(at->data.lkey != cq->null_key))
			copy_short(pointer_from(be64toh(at->data.addr)), payload, part);
		payload += part;
		length -= part;
	}
	return IBV_WC_SUCCESS;
}
