/* A set of flow counters. The kernel learns what each counts from the set's first flow. */
#pragma once

#include "mlx/provider/verbs/context.h"

struct counters {
	struct verbs_counters verbs;
	pthread_mutex_t mutex;
	struct mlx5_ib_flow_counters_desc *points;
	uint32_t point_count;
	unsigned int flows;
};

INLINE struct counters *counters_of(struct ibv_counters *ibv)
{
	return container_of(ibv, struct counters, verbs.ibv);
}
