#include "mlx/hw/dma_pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel-abi/helpers.h"
#include "mlx/base/explain.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define HUGE_PAGE_SHIFT 21
#define HUGE_PAGE_SIZE ((size_t)1 << HUGE_PAGE_SHIFT)

/* Each chunk doubles the pool, within these bounds. */
#define SMALLEST_CHUNK (256 * KIB)
#define LARGEST_CHUNK (64 * MIB)

struct dma_chunk {
	struct dma_chunk *next;
	void *base;
	size_t size;
};

/* The free blocks of one shape. Rings are sums of two powers of two, so shapes are few. */
struct dma_shelf {
	struct dma_shelf *next;
	struct dma_pool *pool;
	size_t size, alignment;
	struct dma_block *free;
};

size_t page_size(void)
{
	return (size_t)getpagesize();
}

void dma_pool_init(struct dma_pool *pool, bool huge_pages)
{
	*pool = (struct dma_pool){ .huge_pages = huge_pages };
	pthread_mutex_init(&pool->mutex, NULL);
}

static void free_shelf(struct dma_shelf *shelf)
{
	for (struct dma_block *block = shelf->free, *next; block; block = next) {
		next = block->next_free;
		free(block);
	}
	free(shelf);
}

void dma_pool_destroy(struct dma_pool *pool)
{
	for (struct dma_shelf *shelf = pool->shelves, *next; shelf; shelf = next) {
		next = shelf->next;
		free_shelf(shelf);
	}
	for (struct dma_chunk *chunk = pool->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		ibv_dofork_range(chunk->base, chunk->size);
		munmap(chunk->base, chunk->size);
		free(chunk);
	}
}

static int map_chunk(const struct dma_pool *pool, struct dma_chunk *chunk)
{
	int flags = pool->huge_pages ? MAP_HUGETLB | HUGE_PAGE_SHIFT << MAP_HUGE_SHIFT : 0;
	int error;

	chunk->base = mmap(NULL, chunk->size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
	if (chunk->base == MAP_FAILED)
		return pool->huge_pages ? ENOMEM : explain_mapping(errno, "rings", chunk->size);
	if (ibv_dontfork_range(chunk->base, chunk->size)) {
		error = explain_mapping(ENOMEM, "rings with fork protection", chunk->size);
		munmap(chunk->base, chunk->size);
		return error;
	}
	return 0;
}

static int add_chunk(struct dma_pool *pool, size_t least)
{
	struct dma_chunk *chunk = malloc(sizeof(*chunk));
	int error;

	if (!chunk)
		return ENOMEM;
	/* Huge pages are reserved as they are mapped, so take no more of them than is needed. */
	if (pool->huge_pages)
		chunk->size = round_up(least, HUGE_PAGE_SIZE);
	else
		chunk->size = larger(round_up(least, page_size()),
				     smaller(larger(pool->mapped, SMALLEST_CHUNK), LARGEST_CHUNK));
	error = map_chunk(pool, chunk);
	if (error) {
		free(chunk);
		return error;
	}
	chunk->next = pool->chunks;
	pool->chunks = chunk;
	pool->mapped += chunk->size;
	pool->uncut = (uintptr_t)chunk->base;
	pool->uncut_end = pool->uncut + chunk->size;
	return 0;
}

/* The kernel charges every page that a ring touches to the locked-memory limit: waste none. */
static uintptr_t next_place(const struct dma_pool *pool, const struct dma_shelf *shelf)
{
	uintptr_t place = round_up(pool->uncut, shelf->alignment);

	if (place % page_size() + shelf->size > round_up(shelf->size, page_size()))
		place = round_up(place, page_size());
	return place;
}

static int cut_block(struct dma_pool *pool, struct dma_shelf *shelf)
{
	struct dma_block *block;

	if (next_place(pool, shelf) + shelf->size > pool->uncut_end) {
		size_t slack = shelf->alignment > page_size() ? shelf->alignment : 0;
		int error = add_chunk(pool, shelf->size + slack);

		if (error)
			return error;
	}
	block = malloc(sizeof(*block));
	if (!block)
		return ENOMEM;
	*block = (struct dma_block){ pointer_from(next_place(pool, shelf)), shelf, NULL };
	pool->uncut = (uintptr_t)block->address + shelf->size;
	shelf->free = block;
	return 0;
}

static struct dma_shelf *shelf_for(struct dma_pool *pool, size_t size, size_t alignment)
{
	struct dma_shelf *shelf;

	for (shelf = pool->shelves; shelf; shelf = shelf->next)
		if (shelf->size == size && shelf->alignment == alignment)
			return shelf;
	shelf = malloc(sizeof(*shelf));
	if (shelf) {
		*shelf = (struct dma_shelf){ pool->shelves, pool, size, alignment, NULL };
		pool->shelves = shelf;
	}
	return shelf;
}

int dma_alloc(struct dma_pool *pool, size_t size, size_t alignment, struct dma_block **block)
{
	struct dma_shelf *shelf;
	int error = ENOMEM;

	pthread_mutex_lock(&pool->mutex);
	shelf = shelf_for(pool, size, alignment);
	if (shelf)
		error = shelf->free ? 0 : cut_block(pool, shelf);
	if (!error) {
		*block = shelf->free;
		shelf->free = shelf->free->next_free;
	}
	pthread_mutex_unlock(&pool->mutex);
	return error;
}

/* The pages that are the block's alone go back to the kernel, which clears them for us. */
static void clear(const struct dma_block *block)
{
	uintptr_t start = (uintptr_t)block->address;
	uintptr_t end = start + block->shelf->size;
	uintptr_t first_page = round_up(start, page_size());
	uintptr_t pages_end = end & ~(page_size() - 1);

	if (first_page >= pages_end || block->shelf->pool->huge_pages ||
	    madvise(pointer_from(first_page), pages_end - first_page, MADV_DONTNEED))
		first_page = pages_end = end;
	memset(block->address, 0, first_page - start);
	memset(pointer_from(pages_end), 0, end - pages_end);
}

void dma_free(struct dma_block *block)
{
	struct dma_shelf *shelf = block->shelf;
	struct dma_pool *pool = shelf->pool;

	clear(block);
	pthread_mutex_lock(&pool->mutex);
	block->next_free = shelf->free;
	shelf->free = block;
	pthread_mutex_unlock(&pool->mutex);
}
