/* What a CQE comes to, and the payload that a small one carries. */
#pragma once

#include "mlx/provider/completion/cq.h"

/* What takes the CQE's queue to know. The other fields of an ibv_wc are the CQE's own. */
struct completion {
	uint64_t wr_id;
	enum ibv_wc_status status;
	enum ibv_wc_opcode opcode;
	unsigned int flags; /* beyond those of receive_flags */
};

INLINE void fill_buffer(const struct cq *cq, const union segment *at, const void *bytes,
			uint32_t length)
{
	assume(length <= CQE_SIZE);
	if (likely(at->data.lkey != cq->null_key))
		copy_short(pointer_from(be64toh(at->data.addr)), bytes, length);
}

/* Copies a payload from its CQE to a list of data segments. Returns the completion's status. */
INLINE enum ibv_wc_status scatter(const struct cq *cq, const struct mlx5_cqe64 *cqe,
				  uint32_t length, const union segment *at, size_t count)
{
	const uint8_t *payload = cqe_payload(cqe);

	if (unlikely(length > cqe_payload_room(cqe, cq->stride)))
		return IBV_WC_GENERAL_ERR;
	for (; likely(count); at++, count--) {
		uint32_t room = be32toh(at->data.byte_count);

		if (likely(length <= room)) {
			fill_buffer(cq, at, payload, length);
			return IBV_WC_SUCCESS;
		}
		/* A byte count of zero is the terminator of a short list. */
		if (unlikely(!room))
			break;
		fill_buffer(cq, at, payload, room);
		payload += room;
		length -= room;
	}
	return length ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS;
}
