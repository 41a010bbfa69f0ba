#include "mlx/provider/hw/dma_pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1024)

/* In a pool that keeps a cache, each chunk doubles the pool, within these bounds. */
#define SMALLEST_CHUNK (32 * KIB)
#define LARGEST_CHUNK (256 * KIB)
/* The cache grows while the program asks again for what it evicted, and is reset if it overflows.
 */
#define USUAL_CACHE LARGEST_CHUNK
#define LARGEST_CACHE (32768 * KIB)
/* Released chunks wait for their neighbours until they make this much, or this part of the pool. */
#define MOST_LEAVING (2048 * KIB)
#define LEAVING_SHARE 8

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

static bool keeps_cache(const struct dma_pool *pool)
{
	return pool->supplier->discard;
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

static void give_back_leaving(struct dma_pool *pool)
{
	if (pool->leaving.size)
		pool->supplier->give_back(pool->owner, &pool->leaving);
	pool->leaving.size = 0;
}

static bool follows(const struct dma_block *second, const struct dma_block *first)
{
	return first->size && (uint8_t *)first->address + first->size == second->address;
}

/* Unmapping interrupts the process's other cores, so a teardown should do it seldom. */
static void release(struct dma_chunk *chunk)
{
	struct dma_pool *pool = chunk->pool;
	struct dma_block *leaving = &pool->leaving;

	if (follows(leaving, &chunk->memory)) {
		leaving->address = chunk->memory.address;
	} else if (!follows(&chunk->memory, leaving)) {
		give_back_leaving(pool);
		leaving->address = chunk->memory.address;
		leaving->chunk = chunk->memory.chunk;
	}
	leaving->size += chunk->memory.size;
	pool->held -= chunk->memory.size;
	free(chunk);
	if (!keeps_cache(pool) || leaving->size > smaller(pool->held / LEAVING_SHARE, MOST_LEAVING))
		give_back_leaving(pool);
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
	pool->evicted += pool->cached;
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
	if (give_back)
		give_back_leaving(pool);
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
	size_t wanted =
		keeps_cache(pool) ? smaller(larger(pool->held, SMALLEST_CHUNK), LARGEST_CHUNK) : 0;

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
	/* It did not serve, and may stand between us and a limit. A grown one holds several sizes.
	 */
	if (pool->cached + whole > (pool->most_cached - USUAL_CACHE) / 2)
		empty_cache(pool);
	give_back_leaving(pool);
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
	*added = chunk;
	return 0;
}

/* Returns whether all of the block came from the cache. */
static bool cut(struct dma_chunk *chunk, size_t size, struct dma_block *block)
{
	size_t count = size / chunk->pool->unit;
	uint64_t units;
	bool cached;

	*block = (struct dma_block){
		.address = count > CHUNK_UNITS ? chunk->memory.address
					       : unit_address(chunk, first_run(chunk->free, count)),
		.size = size,
		.chunk = chunk,
	};
	units = units_of(block);
	cached = !(units & ~chunk->cached);
	chunk->free &= ~units;
	chunk->cached &= ~units;
	return cached;
}

/*
 * A program that keeps replacing its queues should not fault their pages in each time. The room is
 * doubled because chunks are seldom full.
 */
static void grow_cache(struct dma_pool *pool, const struct dma_block *missed)
{
	size_t wanted_again = smaller(missed->size, pool->evicted);

	pool->evicted -= wanted_again;
	if (wanted_again && pool->most_cached < LARGEST_CACHE &&
	    !pool->supplier->is_rationed(missed->address))
		pool->most_cached = smaller(pool->most_cached + 2 * wanted_again, LARGEST_CACHE);
}

static int alloc(struct dma_pool *pool, size_t size, struct dma_block *block, bool *missed)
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
		*missed = !cut(chunk, size, block) && keeps_cache(pool);
		enlist(chunk);
		if (*missed)
			grow_cache(pool, block);
	}
	pthread_mutex_unlock(&pool->mutex);
	return error;
}

int dma_alloc(struct dma_pool *pool, size_t size, struct dma_block *block)
{
	return alloc(pool, size, block, &(bool){ false });
}

int dma_alloc_cleared(struct dma_pool *pool, size_t size, struct dma_block *block)
{
	bool missed;
	int error = alloc(pool, size, block, &missed);

	if (error)
		return error;
	if (missed && size > pool->page)
		pool->supplier->populate(block->address, block->size);
	memset(block->address, 0, size);
	return 0;
}

void dma_discard(const struct dma_block *block)
{
	const struct dma_pool *pool = block->chunk->pool;

	if (keeps_cache(pool))
		pool->supplier->discard(block->address, block->size);
}

void dma_free(const struct dma_block *block)
{
	struct dma_chunk *chunk = block->chunk;
	struct dma_pool *pool = chunk->pool;
	uint64_t units = units_of(block);

	pthread_mutex_lock(&pool->mutex);
	unlist(chunk);
	chunk->free |= units;
	if (keeps_cache(pool))
		chunk->cached |= units;
	/* After a teardown, a cached chunk's description would keep the heap from shrinking too. */
	if (is_empty(chunk) && (!keeps_cache(pool) || pool->shrinking)) {
		pool->evicted += chunk->memory.size;
		release(chunk);
	} else {
		enlist(chunk);
	}
	if (pool->cached > pool->most_cached) {
		pool->shrinking = true;
		pool->most_cached = USUAL_CACHE;
		empty_cache(pool);
	}
	pthread_mutex_unlock(&pool->mutex);
}
