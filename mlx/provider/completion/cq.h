/*
 * A completion queue's ring. A CQE is ours when its owner bit equals the parity of the lap that we
 * are on. `next` is the next CQE's address with that parity in its lowest bit, so one word says all
 * that it takes to see that the queue is empty, and that takes no lock.
 */
#pragma once

#include "mlx/provider/completion/directory.h"
#include "mlx/provider/hw/cqe.h"
#include "mlx/provider/hw/dma_buffer.h"

struct cq_ring {
	struct dma_buffer buffer;
	uint32_t entries;
};

/* A place in a ring. */
struct cq_cursor {
	struct mlx5_cqe64 *cqe;
	unsigned int owner; /* the bit that the CQE has once it has arrived */
	uint32_t index;	    /* the consumer index: how many came before it */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members are grouped by cache line. */
struct cq {
	union verbs_cq verbs;

	alignas(CACHE_LINE) _Atomic uintptr_t next;
	const uint8_t *ring_end;
	size_t stride;
	__be32 *dbrec;
	const struct directory *queues;
	_Atomic uint32_t consumed;
	atomic_bool ring_may_go; /* so that it is looked at only under the lock */

	/* Between ibv_start_poll and ibv_end_poll: the CQE, and what it does not say itself. */
	const struct mlx5_cqe64 *current;
	enum ibv_wc_opcode opcode;
	unsigned int flags;
	struct lock lock;
	__be32 null_key; /* of the region that discards what is written to it */
	struct cq_ring *ring;

	struct mlx5dv_clock_info conversion;
	struct mlx5_cqe64 copy_of_current;
	pthread_mutex_t resizing;   /* lets a resize find its memory without the lock */
	struct cq_ring *first_ring; /* if a resize replaced it, and a poller may still look at it */
	struct dma_buffer dbrec_buffer;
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

/* Readies a ring for the adapter, which will write index `first` next. */
void cq_clear_ring(const struct cq *cq, const struct cq_ring *ring, uint32_t first);
/* Starts consuming the ring, at `index`. */
void cq_use_ring(struct cq *cq, struct cq_ring *ring, uint32_t index);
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

/* A CQE of 128 bytes has its fields in the second half. */
INLINE struct cq_cursor cursor_in(const struct cq *cq, const struct cq_ring *ring, uint32_t index)
{
	uint8_t *entry =
		(uint8_t *)ring->buffer.address + (index & (ring->entries - 1)) * cq->stride;

	return (struct cq_cursor){ (void *)(entry + cq->stride - CQE_SIZE),
				   (index & ring->entries) != 0, index };
}

INLINE struct cq_cursor cursor_after_cqe(const struct cq *cq, struct cq_cursor at)
{
	uint8_t *after = (uint8_t *)at.cqe + cq->stride;

	if (unlikely(after >= cq->ring_end))
		return cursor_in(cq, cq->ring, at.index + 1);
	return (struct cq_cursor){ (void *)after, at.owner, at.index + 1 };
}

INLINE uint32_t cq_consumed(const struct cq *cq)
{
	return atomic_load_explicit(&cq->consumed, memory_order_relaxed);
}

INLINE uintptr_t pack_cursor(struct cq_cursor at)
{
	return (uintptr_t)at.cqe | at.owner;
}

INLINE struct cq_cursor cq_next(const struct cq *cq)
{
	uintptr_t next = atomic_load_explicit(&cq->next, memory_order_acquire);
	unsigned int owner = next & MLX5_CQE_OWNER_MASK;

	return (struct cq_cursor){ pointer_from(next - owner), owner, cq_consumed(cq) };
}

INLINE void cq_set_next(struct cq *cq, struct cq_cursor at)
{
	atomic_store_explicit(&cq->next, pack_cursor(at), memory_order_release);
	atomic_store_explicit(&cq->consumed, at.index, memory_order_relaxed);
}

/* Lets the adapter reuse the CQEs before `index`. */
INLINE void cq_publish(const struct cq *cq, uint32_t index)
{
	order_cqes_before_dbrec();
	*cq->dbrec = htobe32(index & NUMBER_MASK);
}

/* The CQE's op_own, with the owner bit clear if it has arrived. Only then may the rest be read. */
SPECULATIVE unsigned int cqe_state(struct cq_cursor at)
{
	unsigned int state = __atomic_load_n(&at.cqe->op_own, __ATOMIC_RELAXED) ^ at.owner;

	order_owner_before_cqe();
	return state;
}

INLINE bool has_arrived(unsigned int state)
{
	return !(state & MLX5_CQE_OWNER_MASK);
}

/* Writes a CQE's last byte ourselves, which pollers look at without the lock. */
INLINE void set_cqe_state(struct cq_cursor at, unsigned int op_own, bool arrived)
{
	__atomic_store_n(&at.cqe->op_own, (op_own & ~MLX5_CQE_OWNER_MASK) | (at.owner ^ !arrived),
			 __ATOMIC_RELEASE);
}

/* Needs no lock. It may say no of a queue that is empty. */
INLINE bool cq_is_empty(const struct cq *cq)
{
	struct cq_cursor at = cq_next(cq);

	/* The CQE's state means nothing if the queue has moved on meanwhile. */
	return acquire_if(&cq->ring_may_go, ==, false) && !has_arrived(cqe_state(at)) &&
	       acquire_if(&cq->next, ==, pack_cursor(at));
}

/* These are null for a CQE that names no such queue. */

INLINE struct sq *cq_sender(const struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	struct sq *sq = atomic_load_explicit(&directory_find(cq->queues, cqe_user_index(cqe))->sq,
					     memory_order_acquire);

	returns_from_adapter(sq);
	return sq;
}

INLINE struct rq *cq_receiver(const struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	struct rq *rq = atomic_load_explicit(&directory_find(cq->queues, cqe_user_index(cqe))->rq,
					     memory_order_acquire);

	returns_from_adapter(rq);
	return rq;
}

INLINE uint32_t rq_slot_of(const struct rq *rq, const struct mlx5_cqe64 *cqe)
{
	return cqe_wqe_counter(cqe) & rq->ring.slot_mask;
}
