#include "mlx/provider/receive/srq.h"

static size_t groups_of(uint32_t slots)
{
	return round_up(slots, SLOTS_PER_GROUP) / SLOTS_PER_GROUP;
}

size_t srq_tables_size(uint32_t slots)
{
	return slots * (sizeof(uint64_t) + sizeof(uint16_t) + sizeof(uint8_t)) + groups_of(slots);
}

void srq_attach(struct srq *srq, const struct rq_shape *shape, uint32_t in_use)
{
	uint16_t *resting = (void *)(srq->tables + shape->slots);
	uint8_t *map = (void *)(resting + shape->slots);
	struct rq *rq = &srq->rq;

	rq_attach(rq, shape, srq->ring.address, srq->tables, srq->dbrec.address);
	rq->vacant = memset(map, false, shape->slots);
	rq->marked_groups = memset(map + shape->slots, true, groups_of(shape->slots));
	rq->search_mask = in_use - 1;
	memset(map + 1, true, in_use - 1);
	for (uint32_t slot = 0; slot + 1 < in_use; slot++)
		put_link(rq_segments(&rq->ring, slot), slot + 1);

	srq->most_receives = in_use - 1;
	srq->resting = resting;
	for (uint32_t slot = in_use; slot < shape->slots; slot++)
		srq->resting[srq->resting_count++] = slot;
	atomic_store(&rq->ready, true);
}

/* Returns the slot that takes the place of one that has to rest. */
static uint32_t relieve(struct srq *srq, uint32_t slot)
{
	uint32_t relief;

	if (srq->resting_count) {
		relief = srq->resting[srq->longest_rested];
		srq->resting[srq->longest_rested] = slot;
		srq->longest_rested = (srq->longest_rested + 1) % srq->resting_count;
		srq->rq.search_mask = srq->rq.ring.slot_mask;
		return relief;
	}
	relief = rq_find_vacant(&srq->rq, srq->rq.head);
	if (relief == srq->rq.head)
		return slot;
	/* With no spares, its only rest is to wait for its turn among the vacant. */
	rq_vacate(&srq->rq, slot);
	return relief;
}

void srq_repost(struct srq *srq, uint32_t slot)
{
	struct rq *rq = &srq->rq;
	union segment *segments;
	uint32_t successor;

	lock_seize(&rq->lock);
	segments = rq_segments(&rq->ring, rq->head);
	memmove(segments, rq_segments(&rq->ring, slot), (size_t)rq->ring.most_sges * DS_SIZE);
	rq->ring.wr_ids[rq->head] = rq->ring.wr_ids[slot];
	successor = relieve(srq, slot);
	rq_link_to(rq, segments, successor);
	rq_publish(rq, true, successor, rq->posted + 1);
	lock_release(&rq->lock);
}
