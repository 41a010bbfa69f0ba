/* The CQEs of an SRQ with a tag list. */
#pragma once

#include "mlx/provider/completion/completion.h"

/*
 * Adds what tag matching knows to `done`, under the SRQ's lock. Returns false for an event that we
 * cannot account for.
 */
bool complete_tag_event(const struct cq *cq, struct rq *rq, const struct mlx5_cqe64 *cqe,
			struct completion *done);

INLINE bool is_tag_event(const struct rq *rq, const struct mlx5_cqe64 *cqe)
{
	return rq->ring.kind == RQ_TAGGED && cqe->app == CQE_TAG_MATCHING &&
	       (cqe_is_receive(cqe) || cqe_opcode(cqe) == MLX5_CQE_NO_PACKET);
}

/* Whether the CQE ends a receive WQE. A message that matches no tag lands in one too. */
INLINE bool takes_a_slot(const struct rq *rq, const struct mlx5_cqe64 *cqe)
{
	if (is_tag_event(rq, cqe))
		return cqe_is_receive(cqe) &&
		       (cqe->app_op == TAG_UNEXPECTED || cqe->app_op == TAG_NONE);
	return cqe_is_receive(cqe) || cqe_opcode(cqe) == MLX5_CQE_RESP_ERR;
}
