/*
 * Our copy of the list of tagged buffers that the adapter matches messages against. Changes reach
 * the adapter as WQEs on a QP of the SRQ's own. The list and that QP's send queue are guarded by
 * the SRQ's lock, which a poller takes inside its CQ's.
 */
#pragma once

#include "mlx/provider/queue/cq.h"
#include "mlx/provider/queue/qp.h"

/* Returns null if out of memory. The list is one allocation, and takes over the QP. */
struct tag_list *tag_list_new(struct qp *qp, uint32_t tags);
/* Destroys the QP, if it is still there. Returns an errno value. */
int tag_list_close(struct tag_list *list, int (*destroy_qp)(struct ibv_qp *));

/* ibv_post_srq_ops. */
int tag_list_post(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr);
/* Adds what tag matching knows to `wc`. Returns false for an event that we cannot account for. */
bool tag_list_complete(const struct cq *cq, struct rq *rq, const struct mlx5_cqe64 *cqe,
		       struct ibv_wc *wc);

INLINE bool is_tag_event(const struct rq *rq, const struct mlx5_cqe64 *cqe)
{
	return rq->kind == RQ_TAGGED && cqe->app == CQE_TAG_MATCHING &&
	       (cqe_is_receive(cqe) || cqe_kind(cqe) == MLX5_CQE_NO_PACKET);
}

/* A message that matches no entry lands in an ordinary receive. */
INLINE bool tag_event_takes_a_slot(const struct mlx5_cqe64 *cqe)
{
	return cqe_is_receive(cqe) && (cqe->app_op == TAG_UNEXPECTED || cqe->app_op == TAG_NONE);
}
