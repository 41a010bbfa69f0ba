/* Memory on the adapter, which we reach through a mapping and only in aligned 32-bit words. */
#pragma once

#include <rdma/mlx5_user_ioctl_verbs.h>

#include "mlx/provider/verbs/context.h"

struct device_memory {
	struct verbs_dm verbs;
	uint64_t length;
	uint64_t start; /* on the adapter */
	uint16_t page_index;
	uint8_t *mapping; /* null for the types that hold steering tables */
};

INLINE struct device_memory *memory_of(struct ibv_dm *dm)
{
	return container_of(dm, struct device_memory, verbs.ibv);
}

struct ibv_dm *device_memory_alloc(struct ibv_context *ibv, struct ibv_alloc_dm_attr *attr,
				   enum mlx5_ib_uapi_dm_type type);
/* Maps `length` bytes from the start of one of the kernel's pages. Returns an errno value. */
int device_memory_map(struct ibv_context *ibv, uint16_t page_index, size_t length,
		      uint8_t **mapping);
