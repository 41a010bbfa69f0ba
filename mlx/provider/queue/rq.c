#include "mlx/provider/queue/rq.h"

#include "mlx/provider/base/explain.h"

void rq_init(struct rq *rq, const char *name, bool one_at_a_time)
{
	lock_init(&rq->lock, one_at_a_time);
	rq->name = name;
}

void rq_attach(struct rq *rq, const struct rq_shape *shape, void *ring, uint64_t *wr_ids,
	       __be32 *record)
{
	rq->kind = shape->kind;
	rq->signatures = shape->signatures;
	rq->segments = (uint8_t *)ring + (rq_is_shared(rq) || rq->signatures ? UNIT_SIZE : 0);
	rq->wr_ids = wr_ids;
	rq->polled_early = rq->kind == RQ_OWN_UNORDERED ? (bool *)(wr_ids + shape->slots) : NULL;
	rq->record = record;
	rq->slot_mask = shape->slots - 1;
	rq->capacity = shape->slots - shape->spare_slots;
	rq->slot_shift = shape->slot_shift;
	rq->most_sges = shape->most_sges;
	rq->quick_sges = rq->signatures ? 0 : rq->most_sges;
}

void rq_open(struct rq *rq)
{
	if (!rq->segments || atomic_load(&rq->ready))
		return;
	atomic_store(&rq->limit, rq->capacity);
	atomic_store(&rq->ready, true);
}

void rq_reset(struct rq *rq)
{
	lock_seize(&rq->lock);
	atomic_store(&rq->ready, false);
	atomic_store(&rq->limit, 0);
	rq->head = rq->oldest_unpolled = rq->polled = 0;
	if (rq->polled_early)
		memset(rq->polled_early, false, rq->slot_mask + 1);
	if (rq->record)
		*rq->record = 0;
	lock_release(&rq->lock);
}

/* Pollers set bytes meanwhile, but only we clear them. */
uint32_t rq_find_vacant(const struct rq *rq, uint32_t head)
{
	const uint8_t *map = (const void *)rq->vacant;
	const uint8_t *found;

	begin_racing_reads();
	found = memchr(map + head + 1, true, rq->search_mask - head) ?: memchr(map, true, head);
	end_racing_reads();
	return found && acquire_if(&rq->vacant[found - map], !=, 0) ? (uint32_t)(found - map)
								    : head;
}

/* Each completion makes room for a receive, but the head must not lap one that is still due. */
void rq_free_unordered(struct rq *rq, uint32_t slot)
{
	uint32_t room;

	rq->polled++;
	rq->polled_early[slot] = true;
	for (; rq->polled_early[rq->oldest_unpolled & rq->slot_mask]; rq->oldest_unpolled++)
		rq->polled_early[rq->oldest_unpolled & rq->slot_mask] = false;
	room = smaller(rq->polled - rq->oldest_unpolled + rq->capacity, rq->slot_mask + 1);
	atomic_store_explicit(&rq->limit, rq->oldest_unpolled + room, memory_order_release);
}

static int check(const struct rq *rq, const struct ibv_recv_wr *wr)
{
	if (!rq->segments)
		return note_invalid(
			"QP %#x has no receive queue: it uses an SRQ, or its max_recv_wr is 0",
			rq->number);
	if (!atomic_load_explicit(&rq->ready, memory_order_acquire))
		return note_invalid("%s %#x cannot take receives in the RESET state", rq->name,
				    rq->number);
	if ((unsigned int)wr->num_sge > rq->most_sges)
		return note_invalid(
			"%s %#x: a receive's num_sge is %d; the queue's limit (max_recv_sge, max_sge) is %u",
			rq->name, rq->number, wr->num_sge, rq->most_sges);
	if (wr->num_sge && !wr->sg_list)
		return note_invalid("%s %#x: a receive's num_sge is %d but sg_list is null",
				    rq->name, rq->number, wr->num_sge);
	for (int i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length > SEGMENT_MOST_BYTES)
			return note_invalid(
				"%s %#x: a receive's SGE has length %u; the limit is %u", rq->name,
				rq->number, wr->sg_list[i].length, SEGMENT_MOST_BYTES);
	return 0;
}

/* The adapter's sum takes in the queue's number and the position where the chain began. */
static COLD void sign(const struct rq *rq, union unit *segments, size_t count, uint16_t position)
{
	segments[-1] = (union unit){ 0 };
	segments[-1].signature.signature = ~(xor_of_bytes(segments, count * UNIT_SIZE) ^
					     xor_of_bytes(&rq->number, sizeof(rq->number)) ^
					     xor_of_bytes(&position, sizeof(position)));
}

int rq_append(struct rq *rq, const struct ibv_recv_wr *wr, uint32_t first_of_chain)
{
	bool shared = rq_is_shared(rq);
	uint32_t slot = rq_slot_of(rq, shared, rq->head);
	uint32_t successor = shared ? rq_find_vacant(rq, rq->head) : rq->head + 1;
	union unit *segments;
	size_t count = 0;
	int error = check(rq, wr);

	if (error)
		return error;
	if (!rq_may_advance(rq, shared, rq->head, successor))
		return ENOMEM;

	segments = rq_segments(rq, slot);
	for (int i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length)
			put_sge(segments + count++, &wr->sg_list[i]);
	if (count < rq->most_sges)
		put_terminator(segments + count++);
	if (shared)
		rq_link(rq, segments, successor);
	else if (rq->signatures)
		sign(rq, segments, smaller(count, wr->num_sge), first_of_chain);
	rq->wr_ids[slot] = wr->wr_id;
	rq->head = successor;
	return 0;
}
