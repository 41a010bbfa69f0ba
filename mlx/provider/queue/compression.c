#include "mlx/provider/queue/compression.h"

struct mini_cqe {
	/* A receive has a hash or a checksum in this word, which verbs does not report. */
	__be16 send_counter;
	uint8_t send_opcode;
	uint8_t reserved;
	__be32 byte_count;
};

#define MINIS_PER_PLACE (CQE_SIZE / sizeof(struct mini_cqe))

static uintptr_t place_after(const struct cq *cq, uintptr_t place)
{
	if ((const uint8_t *)cqe_at(place) + cq->stride < cq->ring_end)
		return place + cq->stride;
	return (uintptr_t)cq->first | (~place & LAP_PARITY);
}

static void write_out(uintptr_t place, struct mlx5_cqe64 cqe, const struct mini_cqe *mini,
		      uint32_t ordinal)
{
	struct mlx5_cqe64 *target = pointer_from(place & ~LAP_PARITY);
	uint8_t state = (cqe.op_own & ~(CQE_HAS_PAYLOAD | LAP_PARITY)) | (place & LAP_PARITY);

	cqe.byte_cnt = mini->byte_count;
	if (cqe_kind(&cqe) == MLX5_CQE_REQ) {
		cqe.wqe_counter = mini->send_counter;
		cqe.sop_drop_qpn = htobe32((uint32_t)mini->send_opcode << 24 | cqe_qp_number(&cqe));
	} else {
		cqe.wqe_counter = htobe16(be16toh(cqe.wqe_counter) + ordinal);
	}
	/* Pollers look at the last byte without the lock. */
	memcpy(target, &cqe, offsetof(struct mlx5_cqe64, op_own));
	__atomic_store_n(&target->op_own, state, __ATOMIC_RELEASE);
}

bool cq_expand(const struct cq *cq, uintptr_t title_place)
{
	const struct mlx5_cqe64 title = *cqe_at(title_place);
	uint32_t count = cqe_byte_count(&title);
	struct mini_cqe minis[MINIS_PER_PLACE];
	uintptr_t place = title_place;

	if (count < 2 || count > cq->ring->entries)
		return false;
	for (uint32_t i = 0; i < count; i++, place = place_after(cq, place)) {
		/* Each group is at the place of its first member, unless the title is. */
		if (i % MINIS_PER_PLACE == 0)
			memcpy(minis, cqe_at(i ? place : place_after(cq, place)), sizeof(minis));
		write_out(place, title, &minis[i % MINIS_PER_PLACE], i);
	}
	order_cq_stores_before_record();
	return true;
}
