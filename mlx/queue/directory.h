/*
 * Finds the queue that a CQE belongs to. We give each queue a user index, and the adapter copies it
 * into every CQE. The tables never move, and an entry changes only while no CQE can name it, so
 * pollers read them without a lock; they are address space only, and take memory as far as they are
 * used.
 */
#pragma once

#include <pthread.h>

#include "mlx/queue/rq.h"
#include "mlx/queue/sq.h"

/* What a poller needs. Each CQ has a copy. */
struct directory_view {
	struct sq **senders;
	struct rq **receivers;
	uint32_t index_mask;
};

struct directory {
	struct directory_view view;
	pthread_mutex_t mutex;
	uint8_t *taken;
	uint32_t none_free_below;
};

/* These return an errno value. */
int directory_init(struct directory *directory, uint32_t most_qps);
int directory_reserve(struct directory *directory, uint32_t *index);

/* Either queue may be null. */
void directory_enter(struct directory *directory, uint32_t index, struct sq *sq, struct rq *rq);
/* Hides a send queue that has not been used yet from the quick path. */
void directory_divert(struct directory *directory, uint32_t index);
/* The send queue that was hidden under this index, if any. */
struct sq *directory_diverted(const struct directory_view *view, uint32_t index);
/* No CQ may still hold a completion with this index. */
void directory_remove(struct directory *directory, uint32_t index);
void directory_destroy(struct directory *directory);
