/*
 * Memory that the adapter reads and writes: rings and doorbell records. It is cut from a few large
 * mappings that hold nothing else, so fork protection splits no mapping and hides no other data
 * from a child. A freed block gives its pages back but stays mapped until the pool goes, which is
 * what lets a poller look at a CQ without its lock while the CQ is being resized.
 */
#pragma once

#include <pthread.h>

#include "mlx/base/compiler.h"

struct dma_block {
	void *address;
	struct dma_shelf *shelf;
	struct dma_block *next_free;
};

struct dma_pool {
	bool huge_pages;
	pthread_mutex_t mutex;
	struct dma_chunk *chunks;
	struct dma_shelf *shelves;
	uintptr_t uncut, uncut_end;
	size_t mapped;
};

void dma_pool_init(struct dma_pool *pool, bool huge_pages);
void dma_pool_destroy(struct dma_pool *pool);

/* Returns an errno value. The memory is zero, as callers who write a ring themselves expect. */
int dma_alloc(struct dma_pool *pool, size_t size, size_t alignment, struct dma_block **block);
void dma_free(struct dma_block *block);

size_t page_size(void);
