/* What the direct verbs need of work queues. */
#pragma once

#include "mlx/provider/queue/qp.h"

/* With `strides`, each receive takes many packets. Without, this is ibv_create_wq. */
struct ibv_wq *wq_create(struct ibv_context *ibv, struct ibv_wq_init_attr *attr,
			 const struct mlx5dv_striding_rq_init_attr *strides);
