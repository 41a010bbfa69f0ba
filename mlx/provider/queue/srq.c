#include "mlx/provider/queue/srq.h"

/* Keeps the table after the map aligned. */
static size_t map_size(uint32_t slots)
{
	return round_up(slots, sizeof(uint16_t));
}

size_t srq_tables_size(uint32_t slots)
{
	return slots * (sizeof(uint64_t) + sizeof(uint16_t)) + map_size(slots);
}

void srq_attach(struct srq *srq, const struct rq_shape *shape, uint32_t in_use)
{
	uint8_t *map = (uint8_t *)(srq->tables + shape->slots);
	struct rq *rq = &srq->rq;

	rq_attach(rq, shape, srq->ring.address, srq->tables, srq->record.address);
	rq->vacant = (_Atomic uint8_t *)map;
	rq->search_mask = in_use - 1;
	memset(map, false, shape->slots);
	memset(map + 1, true, in_use - 1);
	for (uint32_t slot = 0; slot + 1 < in_use; slot++)
		rq_segments(rq, slot)[-1].link.next_wqe_index = htobe16(slot + 1);

	srq->most_receives = in_use - 1;
	srq->resting = (void *)(map + map_size(shape->slots));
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
		srq->rq.search_mask = srq->rq.slot_mask;
		return relief;
	}
	relief = rq_find_vacant(&srq->rq, srq->rq.head);
	if (relief == srq->rq.head)
		return slot;
	/* With no spares, its only rest is to wait for its turn among the vacant. */
	atomic_store(&srq->rq.vacant[slot], true);
	return relief;
}

void srq_repost(struct srq *srq, uint32_t slot)
{
	struct rq *rq = &srq->rq;
	union unit *segments;
	uint32_t successor;

	lock_seize(&rq->lock);
	segments = rq_segments(rq, rq->head);
	memmove(segments, rq_segments(rq, slot), (size_t)rq->most_sges * UNIT_SIZE);
	rq->wr_ids[rq->head] = rq->wr_ids[slot];
	successor = relieve(srq, slot);
	rq_link(rq, segments, successor);
	rq_publish(rq, true, successor, rq->posted + 1);
	lock_release(&rq->lock);
}
