/* A ring or a doorbell record, from the caller's allocator if there is one and else from a pool. */
#pragma once

#include <infiniband/verbs.h>

#include "mlx/base/settings.h"
#include "mlx/hw/dma_pool.h"

/* Records have pages of their own because the kernel pins one page for all that share it. */
struct dma_pools {
	struct dma_pool rings, huge_rings, records;
};

/* Where the buffers of a protection domain come from. The functions are a parent domain's. */
struct dma_source {
	struct dma_pools *pools;
	struct ibv_pd *pd;
	void *pd_context;
	void *(*alloc)(struct ibv_pd *, void *, size_t, size_t, uint64_t);
	void (*free)(struct ibv_pd *, void *, void *, uint64_t);
};

struct dma_buffer {
	void *address;
	struct dma_block *block;	 /* if it is from a pool */
	const struct dma_source *source; /* if it is the caller's */
	uint64_t resource;
};

struct ring_order {
	size_t size, alignment;
	uint64_t resource; /* MLX5DV_RES_TYPE_* */
	enum page_choice pages;
};

void dma_pools_init(struct dma_pools *pools);
void dma_pools_destroy(struct dma_pools *pools);

/* These return an errno value. A ring may be empty, and is not cleared if it is the caller's. */
int dma_buffer_for_ring(struct dma_buffer *buffer, const struct dma_source *source,
			const struct ring_order *order);
int dma_buffer_for_record(struct dma_buffer *buffer, const struct dma_source *source);
/* Also takes one that is all zero. */
void dma_buffer_free(struct dma_buffer *buffer);
