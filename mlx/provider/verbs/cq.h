/* What the direct verbs need of completion queues. */
#pragma once

#include "mlx/provider/verbs/context.h"

/* What only they can ask for. All zero gives an ordinary CQ. */
struct cq_options {
	size_t cqe_size;
	uint8_t compression; /* one of enum mlx5_ib_cqe_comp_res_format */
	bool padded;
};

struct ibv_cq_ex *cq_create_extended(struct ibv_context *ibv,
				     const struct ibv_cq_init_attr_ex *given,
				     const struct cq_options *options);
