/*
 * The mlx5dv_wr_* calls, which add to a batch of ibv_wr_* on the careful path (queue/batch.h). As
 * there, every call is on every QP, and one that does not suit it fails the batch.
 */
#pragma once

#include "mlx/provider/dv/direct.h"
#include "mlx/provider/queue/batch.h"

struct builders {
	struct mlx5dv_qp_ex calls;
	struct extension extension;
	struct qp *qp;
	bool *raw_marks; /* the send queue borrows them */

	/* A copy's WQE has to name memory in which the adapter can keep notes. */
	uint64_t longest_copy;
	struct dma_block notes;
	struct ibv_mr *notes_region;

	/* A key's configuration joins the queue when its last setter has run. */
	struct {
		const struct indirect_key *key;
		uint64_t wr_id;
		unsigned int setters_left;
		struct staging wqe;
	} pending;
};

INLINE struct builders *builders_of(struct mlx5dv_qp_ex *calls)
{
	return container_of(calls, struct builders, calls);
}

/* Readies a new QP for the MLX5DV_QP_EX_WITH_* that it named. Returns an errno value. */
int builders_prepare(struct qp *qp, uint64_t operations);

/* The steps that key_builders.c shares. Each that returns false has failed the batch. */

bool builder_may_start(struct sq *sq);
/* Writes the control segment of the WQE that comes next, by the QP's wr_flags. */
void builder_put_control(const struct qp *qp, union unit *wqe, uint64_t shape, uint32_t immediate);
bool builder_append(struct sq *sq, const union unit *wqe, uint64_t wr_id);

void offer_key_builders(struct mlx5dv_qp_ex *calls);
