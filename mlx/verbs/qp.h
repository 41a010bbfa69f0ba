/* What the other control verbs need of queue pairs. */
#pragma once

#include "mlx/queue/qp.h"

struct ibv_qp *qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr);
int qp_destroy(struct ibv_qp *ibv);
/* Changes the QP in the kernel only. */
int qp_modify_in_kernel(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask);
/* Drops the completions of a QP that the adapter has stopped. */
void qp_purge(struct qp *qp);

/* Its two queues are separate objects to the adapter, each with a ring of its own. */
INLINE bool has_separate_rings(enum transport transport)
{
	return transport == ETHERNET || transport == UNDERLAY;
}
