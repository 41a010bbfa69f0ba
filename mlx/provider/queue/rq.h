/*
 * A receive queue: a ring of equal slots, each a scatter list. Posters hold its lock. Pollers do
 * not: they only free slots.
 *
 * A QP's own queue uses its slots in turn. A shared queue (SRQ) completes them in any order, so the
 * adapter follows a link from each slot to the next. One slot, the head, is always linked but not
 * yet posted. We link to the nearest vacant slot above, because the adapter fetches ascending runs
 * several times faster than scattered slots.
 */
#pragma once

#include "mlx/provider/base/lock.h"
#include "mlx/provider/base/sanitizer.h"
#include "mlx/provider/hw/record.h"
#include "mlx/provider/hw/segments.h"

enum rq_kind {
	RQ_OWN,
	RQ_OWN_FRAMES,	  /* whose CQEs say whether checksums were good */
	RQ_OWN_UNORDERED, /* whose slots the adapter takes in turn, but completes in any order */
	RQ_SHARED,
	RQ_TAGGED, /* shared, with a tag list in front of it */
};

struct rq {
	alignas(CACHE_LINE) uint8_t *segments; /* the first data segment of the first slot */
	uint64_t *wr_ids;
	__be32 *record;
	uint32_t head;		/* own: receives posted; shared: a slot */
	_Atomic uint32_t limit; /* own: how far the head may go; not at all in RESET */
	uint32_t slot_mask;
	uint8_t slot_shift;
	uint8_t kind;
	uint8_t quick_sges; /* most_sges, or 0 if every receive needs the careful path */
	uint8_t most_sges;
	struct lock lock; /* a queue of its own needs only the cache line in which this begins */

	/* Shared. */
	_Atomic uint8_t *vacant; /* bytes, so that pollers need no locked instruction */
	uint32_t posted;
	uint32_t search_mask; /* the slots in circulation */

	bool signatures;
	atomic_bool ready;
	const char *name; /* "QP", "WQ" or "SRQ", for explanations */
	uint32_t number;
	uint32_t capacity; /* own: the limit of an empty queue */

	/* Unordered, and the poller's. */
	bool *polled_early; /* by slot: whether it was polled before an older one */
	uint32_t oldest_unpolled, polled;
};

struct rq_shape {
	enum rq_kind kind;
	uint32_t slots;
	uint32_t spare_slots; /* own: of those, how many stay empty for receives that end out of
				 turn */
	unsigned int slot_shift;
	unsigned int most_sges;
	bool signatures;
};

/* How many of the words at `wr_ids` a queue needs. An unordered one has its marks there too. */
INLINE uint32_t rq_words(const struct rq_shape *shape)
{
	uint32_t marks = shape->kind == RQ_OWN_UNORDERED ? shape->slots : 0;

	return shape->slots + round_up(marks, sizeof(uint64_t)) / sizeof(uint64_t);
}

/* Takes zeroed memory. A queue that is never attached refuses every request. */
void rq_init(struct rq *rq, const char *name, bool one_at_a_time);
void rq_attach(struct rq *rq, const struct rq_shape *shape, void *ring, uint64_t *wr_ids,
	       __be32 *record);
/* For a queue of its own: accepts receives from now on. */
void rq_open(struct rq *rq);
/* Forgets every receive and accepts none. Its completions must have been purged. */
void rq_reset(struct rq *rq);

/* The careful path: appends any receive or explains why not. Returns an errno value. */
int rq_append(struct rq *rq, const struct ibv_recv_wr *wr, uint32_t first_of_chain);
/* The first vacant slot of a shared queue after `head`, going round; or `head`, which never is. */
uint32_t rq_find_vacant(const struct rq *rq, uint32_t head);
void rq_free_unordered(struct rq *rq, uint32_t slot);

INLINE bool rq_is_shared(const struct rq *rq)
{
	return rq->kind >= RQ_SHARED;
}

INLINE union unit *rq_segments(const struct rq *rq, uint32_t slot)
{
	return (void *)(rq->segments + ((size_t)slot << rq->slot_shift));
}

INLINE uint32_t rq_slot_of(const struct rq *rq, bool shared, uint32_t head)
{
	return shared ? head : head & rq->slot_mask;
}

/* What the head becomes when all is in order. */
INLINE uint32_t rq_successor(const struct rq *rq, bool shared, uint32_t head)
{
	return shared ? (head + 1) & rq->search_mask : head + 1;
}

INLINE bool rq_may_advance(const struct rq *rq, bool shared, uint32_t head, uint32_t successor)
{
	if (shared)
		return acquire_if(&rq->vacant[successor], !=, 0);
	return acquire_if(&rq->limit, !=, head);
}

/* Makes a shared queue's slot, whose segments are given, lead to `successor`. */
INLINE void rq_link(const struct rq *rq, union unit *segments, uint32_t successor)
{
	segments[-1].link.next_wqe_index = htobe16(successor);
	atomic_store_explicit(&rq->vacant[successor], false, memory_order_relaxed);
}

/* Moves the head and tells the adapter, which takes no doorbell. `posted` counts only if shared. */
INLINE void rq_publish(struct rq *rq, bool shared, uint32_t head, uint32_t posted)
{
	rq->head = head;
	if (shared)
		rq->posted = posted;
	passes_to_adapter(rq);
	write_record(rq->record, shared ? posted : head);
}

/* Frees a slot whose payload has been delivered. */
INLINE void rq_retire(struct rq *rq, bool shared, uint32_t slot, uint64_t *wr_id)
{
	*wr_id = rq->wr_ids[slot];
	/* Only one CQ, whose lock we have, frees the slots of a queue that is not shared. */
	if (shared)
		atomic_store_explicit(&rq->vacant[slot], true, memory_order_release);
	else
		count_up(&rq->limit);
}

/* The same for a queue of any kind. */
INLINE void rq_retire_any(struct rq *rq, uint32_t slot, uint64_t *wr_id)
{
	if (likely(rq->kind != RQ_OWN_UNORDERED)) {
		rq_retire(rq, rq_is_shared(rq), slot, wr_id);
		return;
	}
	*wr_id = rq->wr_ids[slot];
	rq_free_unordered(rq, slot);
}
