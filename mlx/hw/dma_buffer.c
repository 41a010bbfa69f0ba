#include "mlx/hw/dma_buffer.h"

#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>

#include "mlx/base/explain.h"

#define RECORD_SIZE 8

void dma_pools_init(struct dma_pools *pools)
{
	dma_pool_init(&pools->rings, false);
	dma_pool_init(&pools->huge_rings, true);
	dma_pool_init(&pools->records, false);
}

void dma_pools_destroy(struct dma_pools *pools)
{
	dma_pool_destroy(&pools->rings);
	dma_pool_destroy(&pools->huge_rings);
	dma_pool_destroy(&pools->records);
}

/* Leaves the buffer empty, without an error, if the choice is ours. */
static int ask_caller(struct dma_buffer *buffer, const struct dma_source *source, size_t size,
		      size_t alignment, uint64_t resource)
{
	void *address;

	*buffer = (struct dma_buffer){ .resource = resource };
	if (!source->alloc || !source->free)
		return 0;
	address = source->alloc(source->pd, source->pd_context, size, alignment, resource);
	if (address == IBV_ALLOCATOR_USE_DEFAULT)
		return 0;
	if (!address)
		return ENOMEM;
	buffer->address = address;
	buffer->source = source;
	return 0;
}

static int take_from(struct dma_pool *pool, struct dma_buffer *buffer, size_t size,
		     size_t alignment)
{
	int error = dma_alloc(pool, size, alignment, &buffer->block);

	if (!error)
		buffer->address = memset(buffer->block->address, 0, size);
	return error;
}

int dma_buffer_for_ring(struct dma_buffer *buffer, const struct dma_source *source,
			const struct ring_order *order)
{
	size_t size = round_up(order->size, order->alignment);
	int error;

	*buffer = (struct dma_buffer){ 0 };
	if (!size)
		return 0;
	error = ask_caller(buffer, source, size, order->alignment, order->resource);
	if (error || buffer->address)
		return error;
	if (order->pages != NORMAL_PAGES &&
	    !take_from(&source->pools->huge_rings, buffer, size, order->alignment))
		return 0;
	if (order->pages != HUGE_PAGES_ONLY)
		return take_from(&source->pools->rings, buffer, size, order->alignment);
	explain(LOG_ERRORS,
		"the environment asks for rings in huge pages, but there are none for %zu bytes; raise sysctl vm.nr_hugepages",
		size);
	return ENOMEM;
}

int dma_buffer_for_record(struct dma_buffer *buffer, const struct dma_source *source)
{
	int error = ask_caller(buffer, source, RECORD_SIZE, RECORD_SIZE, MLX5DV_RES_TYPE_DBR);

	/* A line each, so that queues on different threads share none. */
	if (!error && !buffer->address)
		error = take_from(&source->pools->records, buffer, CACHE_LINE, CACHE_LINE);
	if (!error)
		memset(buffer->address, 0, RECORD_SIZE);
	return error;
}

void dma_buffer_free(struct dma_buffer *buffer)
{
	const struct dma_source *source = buffer->source;

	if (source)
		source->free(source->pd, source->pd_context, buffer->address, buffer->resource);
	else if (buffer->block)
		dma_free(buffer->block);
	*buffer = (struct dma_buffer){ 0 };
}
