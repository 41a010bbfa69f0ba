/*
 * A completion queue's ring. A CQE is ours when its owner bit equals the parity of the lap that we
 * are on. A place in the ring is a CQE's address with that parity in its lowest bit, so one word
 * says all that it takes to see that the queue is empty, and that takes no lock.
 */
#pragma once

#include "kernel-abi/objects.h"
#include "mlx/provider/hw/cqe.h"
#include "mlx/provider/hw/dma_buffer.h"
#include "mlx/provider/queue/directory.h"

#define LAP_PARITY ((uintptr_t)MLX5_CQE_OWNER_MASK)
#define PREFETCH_DISTANCE (8 * CQE_SIZE)

struct cq_ring {
	struct dma_buffer buffer;
	uint32_t entries;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members are grouped by cache line. */
struct cq {
	union verbs_cq verbs;

	alignas(CACHE_LINE) _Atomic uintptr_t next;
	const uint8_t *ring_end;
	size_t stride;
	uintptr_t lap_parity; /* of the CQE that the lock's holder has got to */
	__be32 *record;
	const struct directory *queues;
	atomic_bool ring_may_go; /* so that it is looked at only under the lock */

	_Atomic uint32_t consumed;
	__be32 null_key;		  /* of the region that discards what is written to it */
	int wanted;			  /* during ibv_poll_cq */
	const struct mlx5_cqe64 *current; /* between ibv_start_poll and ibv_end_poll */
	struct lock lock;

	const struct mlx5_cqe64 *first;
	struct mlx5dv_clock_info conversion;
	/* When the careful path took the current CQE: a copy of it, and what it came to. */
	struct mlx5_cqe64 careful_cqe;
	struct ibv_wc careful_wc;

	pthread_mutex_t resizing; /* lets a resize find its memory without the lock */
	struct cq_ring *ring;
	struct cq_ring *first_ring; /* if a resize replaced it, and a poller may still look at it */
	struct dma_buffer record_buffer;
	struct domain *domain;
	const struct clock *clock;
	uintptr_t arm_register;
	_Atomic uint32_t arm_sequence; /* counts events, in its place in the doorbell */
	uint32_t number;
	bool extended;
	bool single_threaded; /* the caller has promised that polls never overlap */
	atomic_bool exposed;  /* the caller knows where the ring is, and may be consuming it */
};

INLINE struct cq *cq_of(struct ibv_cq *cq)
{
	return container_of(cq, struct cq, verbs.ibv);
}

INLINE struct cq *cq_of_ex(struct ibv_cq_ex *cq)
{
	return container_of(cq, struct cq, verbs.ex);
}

/* Readies a ring for the adapter, which will write position `first` next. */
void cq_clear_ring(const struct cq *cq, const struct cq_ring *ring, uint32_t first);
/* Starts consuming the ring, at cq->consumed. */
void cq_use_ring(struct cq *cq, struct cq_ring *ring);
/* Installs the ibv_wc_read_* calls. */
void cq_offer_fields(struct cq *cq);
void cq_count_event(struct ibv_cq *ibv);
int cq_arm(struct ibv_cq *ibv, int solicited_only);
/* Drops the completions of a queue that the adapter has stopped. */
void cq_purge(struct cq *cq, uint32_t user_index);

/* For a resize, under the lock. */
uint32_t cq_count_unpolled(const struct cq *cq);
/* Moves what is unpolled to the ring that the adapter now uses. Returns an errno value. */
int cq_move_to(struct cq *cq, struct cq_ring *ring);

INLINE const struct mlx5_cqe64 *cqe_at(uintptr_t place)
{
	return pointer_from(place & ~LAP_PARITY);
}

INLINE uintptr_t cq_next(const struct cq *cq)
{
	return atomic_load_explicit(&cq->next, memory_order_acquire);
}

/* Without the lock, the answer means nothing if the queue has moved on from `place` meanwhile. */
SPECULATIVE bool cqe_arrived(uintptr_t place)
{
	return !((__atomic_load_n(&cqe_at(place)->op_own, __ATOMIC_ACQUIRE) ^ place) & LAP_PARITY);
}

/* Needs no lock. It may say no of a queue that is empty. */
INLINE bool cq_is_empty(const struct cq *cq)
{
	uintptr_t place = cq_next(cq);

	return acquire_if(&cq->ring_may_go, ==, false) && !cqe_arrived(place) &&
	       acquire_if(&cq->next, ==, place);
}

/* The CQE after `cqe`, for the holder of the lock. A run of steps ends with cq_advance. */
INLINE const struct mlx5_cqe64 *cq_step(struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	const uint8_t *after = (const uint8_t *)cqe + cq->stride;

	__builtin_prefetch(after + PREFETCH_DISTANCE);
	if (likely(after < cq->ring_end))
		return (const void *)after;
	cq->lap_parity ^= LAP_PARITY;
	return cq->first;
}

INLINE uint32_t cq_consumed(const struct cq *cq)
{
	return atomic_load_explicit(&cq->consumed, memory_order_relaxed);
}

INLINE void cq_move_next(struct cq *cq, const struct mlx5_cqe64 *next)
{
	atomic_store_explicit(&cq->next, (uintptr_t)next | cq->lap_parity, memory_order_release);
}

/* Moves past `count` CQEs, to `next`. Returns how many have been consumed in all. */
INLINE uint32_t cq_advance(struct cq *cq, const struct mlx5_cqe64 *next, uint32_t count)
{
	uint32_t consumed = cq_consumed(cq) + count;

	cq_move_next(cq, next);
	atomic_store_explicit(&cq->consumed, consumed, memory_order_relaxed);
	return consumed;
}

/* Lets the adapter reuse the CQEs that we have moved past. */
INLINE void cq_publish(const struct cq *cq, uint32_t consumed)
{
	order_cqes_before_record();
	*cq->record = htobe32(consumed & NUMBER_MASK);
}

/* These are null for a CQE that names no such queue. */
INLINE struct sq *cq_sender(const struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	const struct directory *queues = cq->queues;
	uint32_t index = cqe_user_index(cqe);
	struct sq *sq = directory_find(queues, senders, index);

	returns_from_adapter(sq);
	return sq;
}

INLINE struct rq *cq_receiver(const struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	const struct directory *queues = cq->queues;
	uint32_t index = cqe_user_index(cqe);
	struct rq *rq = directory_find(queues, receivers, index);

	returns_from_adapter(rq);
	return rq;
}
