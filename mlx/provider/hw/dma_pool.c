#include "mlx/provider/hw/dma_pool.h"

#include <errno.h>
#include <stdlib.h>

#define KIB ((size_t)1024)

/* In a pool that keeps a cache, each chunk doubles the pool, within these bounds. */
#define SMALLEST_CHUNK (32 * KIB)
#define LARGEST_CHUNK (256 * KIB)
#define USUAL_CACHE LARGEST_CHUNK
#define LARGEST_CACHED_BLOCK (16384 * KIB)

/*
 * The masks cover the last 64 units. A longer chunk is made for one block, which has the `head`
 * before those units and at least the first of them.
 */
struct dma_chunk {
	LIST_ENTRY(dma_chunk) by_run, in_cache;
	struct dma_pool *pool;
	struct dma_block memory;
	size_t head;
	uint64_t all, free, cached;
};

static uint64_t first_bits(size_t count)
{
	return count < CHUNK_UNITS ? (1ULL << count) - 1 : UINT64_MAX;
}

static unsigned int longest_run(uint64_t bits)
{
	unsigned int length = 0;

	if (bits == UINT64_MAX)
		return CHUNK_UNITS;
	while (bits) {
		unsigned int run;

		bits >>= __builtin_ctzll(bits);
		run = __builtin_ctzll(~bits);
		length = larger(length, run);
		bits >>= run;
	}
	return length;
}

/* There must be one. */
static unsigned int first_run(uint64_t bits, size_t length)
{
	while (--length)
		bits &= bits >> 1;
	return __builtin_ctzll(bits);
}

static uint8_t *unit_address(const struct dma_chunk *chunk, unsigned int unit)
{
	return (uint8_t *)chunk->memory.address + chunk->head + unit * chunk->pool->unit;
}

static uint64_t units_of(const struct dma_block *block)
{
	ptrdiff_t start = (uint8_t *)block->address - unit_address(block->chunk, 0);
	size_t unit = block->chunk->pool->unit;

	return first_bits((start + block->size) / unit) & ~first_bits(start > 0 ? start / unit : 0);
}

static bool is_empty(const struct dma_chunk *chunk)
{
	return chunk->free == chunk->all;
}

static size_t cached_bytes(const struct dma_chunk *chunk)
{
	return is_empty(chunk) ? chunk->memory.size
			       : __builtin_popcountll(chunk->cached) * chunk->pool->unit;
}

/* A chunk changes only between these two. */
static void unlist(struct dma_chunk *chunk)
{
	LIST_REMOVE(chunk, by_run);
	if (chunk->cached) {
		LIST_REMOVE(chunk, in_cache);
		chunk->pool->cached -= cached_bytes(chunk);
	}
}

static void enlist(struct dma_chunk *chunk)
{
	struct dma_pool *pool = chunk->pool;
	/* A small block would hold on to the whole head. */
	unsigned int run = chunk->head && is_empty(chunk) ? 0 : longest_run(chunk->free);

	LIST_INSERT_HEAD(&pool->by_longest_run[run], chunk, by_run);
	if (chunk->cached) {
		LIST_INSERT_HEAD(&pool->with_cache, chunk, in_cache);
		pool->cached += cached_bytes(chunk);
	}
}

static void release(struct dma_chunk *chunk)
{
	struct dma_pool *pool = chunk->pool;

	pool->held -= chunk->memory.size;
	pool->supplier->give_back(pool->owner, &chunk->memory);
	free(chunk);
}

static void discard_cached_units(struct dma_chunk *chunk)
{
	while (chunk->cached) {
		/* Adding the lowest bit carries through the lowest run, and so clears it. */
		uint64_t run = chunk->cached & ~(chunk->cached + (chunk->cached & -chunk->cached));

		chunk->pool->supplier->discard(unit_address(chunk, __builtin_ctzll(run)),
					       __builtin_popcountll(run) * chunk->pool->unit);
		chunk->cached &= ~run;
	}
}

static void empty_cache(struct dma_pool *pool)
{
	for (struct dma_chunk *chunk = LIST_FIRST(&pool->with_cache), *next; chunk; chunk = next) {
		next = LIST_NEXT(chunk, in_cache);
		unlist(chunk);
		if (is_empty(chunk)) {
			release(chunk);
		} else {
			discard_cached_units(chunk);
			enlist(chunk);
		}
	}
}

void dma_pool_init(struct dma_pool *pool, const struct dma_supplier *supplier, void *owner,
		   size_t unit, size_t page)
{
	*pool = (struct dma_pool){
		.supplier = supplier,
		.owner = owner,
		.unit = unit,
		.page = page,
		.most_cached = USUAL_CACHE,
	};
	pthread_mutex_init(&pool->mutex, NULL);
}

void dma_pool_destroy(struct dma_pool *pool, bool give_back)
{
	for (size_t run = 0; run <= CHUNK_UNITS; run++) {
		struct dma_chunk *next = LIST_FIRST(&pool->by_longest_run[run]);

		while (next) {
			struct dma_chunk *chunk = next;

			next = LIST_NEXT(chunk, by_run);
			if (give_back)
				release(chunk);
			else
				free(chunk);
		}
	}
}

static struct dma_chunk *best_fit(const struct dma_pool *pool, size_t size)
{
	struct dma_chunk *chunk;

	if (size > CHUNK_UNITS * pool->unit) {
		LIST_FOREACH(chunk, &pool->with_cache, in_cache)
			if (is_empty(chunk) && chunk->memory.size == size)
				return chunk;
	}
	for (size_t run = size / pool->unit; run <= CHUNK_UNITS; run++)
		if (!LIST_EMPTY(&pool->by_longest_run[run]))
			return LIST_FIRST(&pool->by_longest_run[run]);
	return NULL;
}

/* Blocks of one size leave nothing over, which matters since mlockall charges for it. */
static size_t chunk_size_for(const struct dma_pool *pool, size_t size)
{
	size_t wanted = pool->supplier->discard
				? smaller(larger(pool->held, SMALLEST_CHUNK), LARGEST_CHUNK)
				: 0;

	return round_up(larger(size, wanted / size * size), pool->page);
}

static int add_chunk(struct dma_pool *pool, size_t size, struct dma_chunk **added)
{
	struct dma_chunk *chunk = malloc(sizeof(*chunk));
	size_t whole = chunk_size_for(pool, size);
	size_t units = smaller(whole / pool->unit, CHUNK_UNITS);
	int error;

	if (!chunk)
		return ENOMEM;
	/* It did not serve, and may stand between us and a limit. */
	empty_cache(pool);
	*chunk = (struct dma_chunk){
		.pool = pool,
		.memory.size = whole,
		.head = whole - units * pool->unit,
		.all = first_bits(units),
		.free = first_bits(units),
	};
	error = pool->supplier->take(pool->owner, &chunk->memory);
	if (error) {
		free(chunk);
		return error;
	}
	pool->held += whole;
	/* A program that keeps replacing a large queue should not fault its pages in each time. */
	if (size <= smaller(pool->largest_evicted, LARGEST_CACHED_BLOCK))
		pool->most_cached = larger(pool->most_cached, 2 * size);
	*added = chunk;
	return 0;
}

static struct dma_block cut(struct dma_chunk *chunk, size_t size)
{
	size_t units = size / chunk->pool->unit;
	struct dma_block block = {
		.address = units > CHUNK_UNITS ? chunk->memory.address
					       : unit_address(chunk, first_run(chunk->free, units)),
		.size = size,
		.chunk = chunk,
	};

	chunk->free &= ~units_of(&block);
	chunk->cached &= chunk->free;
	return block;
}

int dma_alloc(struct dma_pool *pool, size_t size, struct dma_block *block)
{
	struct dma_chunk *chunk;
	int error = 0;

	size = round_up(size, pool->unit);
	pthread_mutex_lock(&pool->mutex);
	pool->shrinking = false;
	chunk = best_fit(pool, size);
	if (chunk)
		unlist(chunk);
	else
		error = add_chunk(pool, size, &chunk);
	if (!error) {
		*block = cut(chunk, size);
		enlist(chunk);
	}
	pthread_mutex_unlock(&pool->mutex);
	return error;
}

void dma_discard(const struct dma_block *block)
{
	const struct dma_supplier *supplier = block->chunk->pool->supplier;

	if (supplier->discard)
		supplier->discard(block->address, block->size);
}

void dma_free(const struct dma_block *block)
{
	struct dma_chunk *chunk = block->chunk;
	struct dma_pool *pool = chunk->pool;
	uint64_t units = units_of(block);

	pthread_mutex_lock(&pool->mutex);
	unlist(chunk);
	chunk->free |= units;
	if (pool->supplier->discard)
		chunk->cached |= units;
	/* After a teardown, a cached chunk's description would keep the heap from shrinking too. */
	if (is_empty(chunk) && (!chunk->cached || pool->shrinking))
		release(chunk);
	else
		enlist(chunk);
	if (pool->cached > pool->most_cached) {
		empty_cache(pool);
		pool->shrinking = true;
		pool->most_cached = USUAL_CACHE;
		pool->largest_evicted = larger(pool->largest_evicted, block->size);
	}
	pthread_mutex_unlock(&pool->mutex);
}
