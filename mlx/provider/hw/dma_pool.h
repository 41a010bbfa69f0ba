/*
 * Cuts blocks of whole units from chunks of memory, which it takes from a supplier as they are
 * needed and gives back as they empty. A chunk's free units are the bits of one word, so freed
 * neighbours merge by themselves, and neither call takes longer as the pool grows.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "mlx/provider/base/compiler.h"

#define CHUNK_UNITS 64

struct dma_block {
	void *address;
	size_t size;
	struct dma_chunk *chunk;
};

struct dma_supplier {
	/* Fills in `memory`, whose size is given. Returns an errno value. */
	int (*take)(void *owner, struct dma_block *memory);
	void (*give_back)(void *owner, const struct dma_block *memory);

	/*
	 * Only a supplier of the kernel's pages has these, and only its pool keeps a cache. It must
	 * take neighbours back as one.
	 */
	void (*populate)(void *address, size_t size);
	void (*discard)(void *address, size_t size); /* frees the pages, and keeps the addresses */
	bool (*is_rationed)(void *address);	     /* whether idle pages count against a limit */
};

LIST_HEAD(dma_chunks, dma_chunk);

struct dma_pool {
	const struct dma_supplier *supplier;
	void *owner;
	size_t unit, page;

	pthread_mutex_t mutex;
	struct dma_chunks by_longest_run[CHUNK_UNITS + 1];
	size_t held;
	/* The cache: chunks that are empty, or whose free units have not been discarded. */
	struct dma_chunks with_cache;
	size_t cached, most_cached;
	size_t evicted; /* bytes that it had no room for, less those that were wanted again */
	bool shrinking; /* it has overflowed since the last allocation */
	struct dma_block leaving; /* released neighbours, which go back in one call */
};

/* The supplier deals in multiples of `page`, which is a power of two of at most 64 units. */
void dma_pool_init(struct dma_pool *pool, const struct dma_supplier *supplier, void *owner,
		   size_t unit, size_t page);
/* Chunks that are left go back to the supplier only if `give_back`. */
void dma_pool_destroy(struct dma_pool *pool, bool give_back);

/* These return an errno value. The block is aligned to a unit. */
int dma_alloc(struct dma_pool *pool, size_t size, struct dma_block *block);
int dma_alloc_cleared(struct dma_pool *pool, size_t size, struct dma_block *block);
/* The block stays readable, but what it holds may be lost. */
void dma_discard(const struct dma_block *block);
void dma_free(const struct dma_block *block);
