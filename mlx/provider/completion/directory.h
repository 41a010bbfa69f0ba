/*
 * Finds the queue that a CQE belongs to. We give each queue a user index, and the adapter copies it
 * into every CQE. An entry changes only while no CQE can name it, so pollers read the table
 * without a lock. A full table is copied to one twice as long, and stays readable for a poller that
 * is late.
 */
#pragma once

#include <pthread.h>

#include "mlx/provider/base/atomic.h"
#include "mlx/provider/receive/rq.h"
#include "mlx/provider/send/sq.h"

/* Either may be null. */
struct queues {
	struct sq *_Atomic sq;
	struct rq *_Atomic rq;
};

struct directory {
	/* This grows after the table has, so it is read before it. */
	_Atomic uint32_t indices;
	struct queues *_Atomic entries;

	pthread_mutex_t mutex;
	struct directory_table *newest;
	uint8_t *taken;
	uint32_t none_free_below;
};

void directory_init(struct directory *directory);
/* Returns an errno value. */
int directory_reserve(struct directory *directory, uint32_t *index);
void directory_enter(struct directory *directory, uint32_t index, struct sq *sq, struct rq *rq);
/* No CQ may still hold a completion with this index. */
void directory_remove(struct directory *directory, uint32_t index);
void directory_destroy(struct directory *directory);

/* The index may be any number. */
INLINE const struct queues *directory_find(const struct directory *directory, uint32_t index)
{
	static const struct queues none;

	if (!acquire_if(&directory->indices, >, index))
		return &none;
	return atomic_load_explicit(&directory->entries, memory_order_acquire) + index;
}
