/* The resources that a context can pass to another that shares its file (see sharing.c). */
#pragma once

#include "mlx/provider/dv/direct.h"

/* Memory that DEVX objects can have their rings in. */
struct umem {
	struct mlx5dv_devx_umem devx;
	struct kernel_object kernel;
	/* The range that we shield from fork. It is empty for a dma-buf, and after an import. */
	void *address;
	size_t size;
};

/* A page of doorbells for virtio, which the caller maps. */
struct var {
	struct mlx5dv_var page;
	struct kernel_object kernel;
};

INLINE struct umem *umem_of(struct mlx5dv_devx_umem *devx)
{
	return container_of(devx, struct umem, devx);
}

INLINE struct var *var_of(struct mlx5dv_var *page)
{
	return container_of(page, struct var, page);
}
