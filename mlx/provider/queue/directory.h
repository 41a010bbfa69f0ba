/*
 * Finds the queue that a CQE belongs to. We give each queue a user index, and the adapter copies it
 * into every CQE. An entry changes only while no CQE can name it, so pollers read the tables
 * without a lock. Full tables are copied to ones twice as long, and stay readable for a poller that
 * is late.
 */
#pragma once

#include <pthread.h>

#include "mlx/provider/base/atomic.h"
#include "mlx/provider/queue/rq.h"
#include "mlx/provider/queue/sq.h"

struct directory {
	/* This grows after the tables have, so it is read before them. */
	_Atomic uint32_t indices;
	struct sq **senders;
	struct rq **receivers;
	struct sq **diverted;

	pthread_mutex_t mutex;
	struct directory_tables *newest;
	uint8_t *taken;
	uint32_t none_free_below;
};

void directory_init(struct directory *directory);
/* Returns an errno value. */
int directory_reserve(struct directory *directory, uint32_t *index);
/* Either queue may be null. */
void directory_enter(struct directory *directory, uint32_t index, struct sq *sq, struct rq *rq);
/* Hides a send queue that has not been used yet from the quick path. */
void directory_divert(struct directory *directory, uint32_t index);
/* No CQ may still hold a completion with this index. */
void directory_remove(struct directory *directory, uint32_t index);
void directory_destroy(struct directory *directory);

/* The entry of `senders`, `receivers` or `diverted`, or null. The index may be any number. */
#define directory_find(directory, table, index)                                                    \
	(acquire_if(&(directory)->indices, >, index)                                               \
		 ? __atomic_load_n(&__atomic_load_n(&(directory)->table, __ATOMIC_ACQUIRE)[index], \
				   __ATOMIC_ACQUIRE)                                               \
		 : NULL)
