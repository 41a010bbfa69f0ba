/*
 * Compressed CQEs. A run of completions that differ in little arrives as one title, and eight bytes
 * for each of them. The adapter still counts one place in the ring for each, so we write them out
 * there, and from then on they are CQEs like any other.
 */
#include "mlx/provider/completion/cq.h"

struct mini_cqe {
	/* A receive has a hash or a checksum in this word, which verbs does not report. */
	__be16 send_counter;
	uint8_t send_opcode;
	uint8_t reserved;
	__be32 byte_count;
};

#define MINIS_PER_PLACE (CQE_SIZE / sizeof(struct mini_cqe))

static void write_out(struct cq_cursor at, struct mlx5_cqe64 cqe, const struct mini_cqe *mini,
		      uint32_t ordinal)
{
	cqe.byte_cnt = mini->byte_count;
	if (cqe_opcode(&cqe) == MLX5_CQE_REQ) {
		cqe.wqe_counter = mini->send_counter;
		cqe.sop_drop_qpn =
			htobe32((uint32_t)mini->send_opcode << 24 | cqe_get(&cqe, QP_NUMBER));
	} else {
		cqe.wqe_counter = htobe16(cqe_get(&cqe, WQE_COUNTER) + ordinal);
	}
	memcpy(cqe_at(at), &cqe, offsetof(struct mlx5_cqe64, op_own));
	write_op_own(at, cqe.op_own & ~CQE_FORMAT, true);
}

bool cq_expand(const struct cq *cq, struct cq_cursor at)
{
	const struct mlx5_cqe64 title = *cqe_at(at);
	uint32_t count = cqe_get(&title, BYTE_COUNT);
	struct mini_cqe minis[MINIS_PER_PLACE];

	if (count < 2 || count > cq->ring->entries)
		return false;
	for (uint32_t i = 0; i < count; i++, at = cursor_after_cqe(cq, at)) {
		/* Each group is at the place of its first member, unless the title is. */
		if (i % MINIS_PER_PLACE == 0)
			memcpy(minis, i ? cqe_at(at) : cqe_at(cursor_after_cqe(cq, at)),
			       sizeof(minis));
		write_out(at, title, &minis[i % MINIS_PER_PLACE], i);
	}
	order_cq_stores_before_dbrec();
	return true;
}
