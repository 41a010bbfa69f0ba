/* What is done to a completion queue's ring as a whole: clearing, arming, purging and moving. */
#include "mlx/provider/queue/cq.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/compression.h"
#include "mlx/provider/queue/tag_list.h"

#define ARM_RECORD 1 /* the record's second word */
#define ONE_EVENT (1U << 28)
#define ARM_SEQUENCE_BITS (3 * ONE_EVENT)

static uintptr_t place_of(const struct cq *cq, const struct cq_ring *ring, uint32_t position)
{
	uintptr_t entry = (uintptr_t)ring->buffer.address +
			  (uintptr_t)(position & (ring->entries - 1)) * cq->stride;

	return entry + cq->stride - CQE_SIZE + (position & ring->entries ? LAP_PARITY : 0);
}

static void set_last_byte(uintptr_t place, unsigned int byte)
{
	struct mlx5_cqe64 *cqe = pointer_from(place & ~LAP_PARITY);

	__atomic_store_n(&cqe->op_own, (uint8_t)byte, __ATOMIC_RELEASE);
}

void cq_clear_ring(const struct cq *cq, const struct cq_ring *ring, uint32_t first)
{
	for (uint32_t i = 0; i < ring->entries; i++) {
		uintptr_t place = place_of(cq, ring, first + i);

		set_last_byte(place, MLX5_CQE_INVALID << CQE_KIND_SHIFT | (~place & LAP_PARITY));
	}
}

static void skip(struct cq *cq, uint32_t count)
{
	uintptr_t place = place_of(cq, cq->ring, cq_consumed(cq) + count);

	cq->lap_parity = place & LAP_PARITY;
	cq_advance(cq, cqe_at(place), count);
}

void cq_use_ring(struct cq *cq, struct cq_ring *ring)
{
	cq->ring = ring;
	cq->first = cqe_at(place_of(cq, ring, 0));
	cq->ring_end = (const uint8_t *)ring->buffer.address + ring->entries * cq->stride;
	skip(cq, 0);
}

void cq_count_event(struct ibv_cq *ibv)
{
	_Atomic uint32_t *sequence = &cq_of(ibv)->arm_sequence;
	uint32_t old = atomic_load(sequence);

	while (!atomic_compare_exchange_weak(sequence, &old, (old + ONE_EVENT) & ARM_SEQUENCE_BITS))
		continue;
}

int cq_arm(struct ibv_cq *ibv, int solicited_only)
{
	struct cq *cq = cq_of(ibv);
	/* The adapter ignores a request that does not count every event that it has sent. */
	uint32_t request = atomic_load_explicit(&cq->arm_sequence, memory_order_relaxed) |
			   (cq_consumed(cq) & NUMBER_MASK);

	/* Programs always ask for the same kind of event, so a branch is cheaper than a select. */
	if (unlikely(solicited_only)) {
		request |= MLX5_CQ_DB_REQ_NOT_SOL;
		settle(request);
	}
	__atomic_store_n((FORCE uint32_t *)&cq->record[ARM_RECORD],
			 (FORCE uint32_t)htobe32(request), __ATOMIC_RELAXED);
	order_record_before_doorbell();
	mmio_write64(cq->arm_register, htobe64((uint64_t)request << 32 | cq->number));
	flush_doorbell();
	return 0;
}

uint32_t cq_count_unpolled(const struct cq *cq)
{
	uint32_t count = 0;

	for (; count < cq->ring->entries; count++) {
		uintptr_t place = place_of(cq, cq->ring, cq_consumed(cq) + count);

		if (!cqe_arrived(place))
			break;
		order_owner_before_cqe();
		if (cqe_is_title(cqe_at(place)))
			cq_expand(cq, place);
	}
	return count;
}

/* The copy takes the owner bit of its new place. */
static void move_cqe(const struct cq *cq, uintptr_t to, uintptr_t from)
{
	size_t before = cq->stride - CQE_SIZE;

	memcpy(pointer_from((to & ~LAP_PARITY) - before), (const uint8_t *)cqe_at(from) - before,
	       cq->stride - 1);
	set_last_byte(to, (cqe_at(from)->op_own & ~LAP_PARITY) | (to & LAP_PARITY));
}

/* A shared queue outlives the QP, and needs back what the QP's completion held. */
static void discard(const struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	struct rq *rq = cq_receiver(cq, cqe);
	struct ibv_wc ignored = { 0 };

	if (!rq || !rq_is_shared(rq))
		return;
	if (is_tag_event(rq, cqe) && !tag_event_takes_a_slot(cqe))
		tag_list_complete(cq, rq, cqe, &ignored);
	else if (cqe_is_receive(cqe) || cqe_kind(cqe) == MLX5_CQE_RESP_ERR)
		rq_retire(rq, true, cqe_wqe_index_in(cqe, rq->slot_mask), &ignored.wr_id);
}

static void purge(struct cq *cq, uint32_t user_index)
{
	uint32_t first = cq_consumed(cq);
	uint32_t dropped = 0;

	/* Newest first, closing the gaps towards the adapter's end, which is not ours to move. */
	for (uint32_t i = cq_count_unpolled(cq); i--;) {
		uintptr_t place = place_of(cq, cq->ring, first + i);

		if (cqe_user_index(cqe_at(place)) == user_index) {
			discard(cq, cqe_at(place));
			dropped++;
		} else if (dropped) {
			move_cqe(cq, place_of(cq, cq->ring, first + i + dropped), place);
		}
	}
	order_cq_stores_before_record();
	skip(cq, dropped);
	cq_publish(cq, cq_consumed(cq));
}

/* An idle queue is left alone, so that destroying a QP takes no bias from the thread that polls. */
void cq_purge(struct cq *cq, uint32_t user_index)
{
	if (cq->exposed || (cq_is_empty(cq) && !lock_is_held(&cq->lock)))
		return;
	lock_seize(&cq->lock);
	purge(cq, user_index);
	lock_release(&cq->lock);
}

int cq_move_to(struct cq *cq, struct cq_ring *ring)
{
	uint32_t unpolled = cq_count_unpolled(cq);
	uint32_t first = cq_consumed(cq);
	bool found_marker = false;

	/* The adapter ends the old ring with a marker. All before it move up to take its position.
	 */
	for (uint32_t i = 0; i < unpolled && !found_marker; i++) {
		uintptr_t place = place_of(cq, cq->ring, first + i);

		found_marker = cqe_kind(cqe_at(place)) == MLX5_CQE_RESIZE_CQ;
		if (!found_marker)
			move_cqe(cq, place_of(cq, ring, first + i + 1), place);
	}
	atomic_store(&cq->consumed, first + 1);
	cq_use_ring(cq, ring);
	order_cq_stores_before_record();
	cq_publish(cq, first + 1);
	if (found_marker)
		return 0;
	note(LOG_ERRORS, "CQ %#x: the adapter did not mark the end of the old ring in a resize",
	     cq->number);
	return EIO;
}
