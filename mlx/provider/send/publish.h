/* Telling the adapter of a send queue's new WQEs. The caller has the queue's lock. */
#pragma once

#include "mlx/provider/hw/dbrec.h"
#include "mlx/provider/send/sq.h"

/*
 * How many WQEBBs to write by BlueFlame, when the head has gone `distance` and the last WQE has
 * `ds`. It is for a request posted alone, and a bare control segment gains nothing by it.
 */
INLINE unsigned int blueflame_wqebbs(const struct sq *sq, uint32_t distance, unsigned int ds,
				     bool inlined)
{
	uint32_t wqebbs = distance - ONE_REQUEST; /* far too many, if there are several */

	return likely(ds > 1 && wqebbs <= sq->blueflame_wqebbs[inlined]) ? wqebbs : 0;
}

/* The caller has the register too. With no `wqebbs` it gets a plain doorbell. */
INLINE void ring_doorbell(const struct sq *sq, const union segment *last, unsigned int wqebbs)
{
	struct doorbell *doorbell = sq->doorbell;
	uintptr_t half;

	passes_to_adapter(sq);
	write_dbrec(sq->dbrec, sq->head.cursor);
	half = doorbell_open(doorbell);
	if (wqebbs)
		mmio_write_wqebb(half, last);
	else
		mmio_write64(half, last->wide[0]);
	for (size_t i = 1; unlikely(i < wqebbs); i++) {
		last = last + DS_PER_WQEBB == sq->ring_end ? sq->ring : last + DS_PER_WQEBB;
		mmio_write_wqebb(half + i * WQEBB_SIZE, last);
	}
	doorbell_close(doorbell, half);
	/*
	 * The next WQEBB was last touched a lap ago. Among many QPs it has left the cache since,
	 * and the next post's fence would wait for it.
	 */
	__builtin_prefetch(last + DS_PER_WQEBB, 1);
}

/* The same for any queue: it signs the WQEs and takes a shared register, if need be. */
void sq_publish(struct sq *sq, const union segment *last, unsigned int wqebbs);
int sq_publish_and_release(struct sq *sq, const union segment *last, unsigned int wqebbs);

/* How a post ends that has added WQEs, up to `last`. Releases the lock, and returns 0. */
INLINE int sq_end_post(struct sq *sq, const union segment *last, unsigned int wqebbs)
{
	if (unlikely(!sq->rings_alone))
		return sq_publish_and_release(sq, last, wqebbs);
	ring_doorbell(sq, last, wqebbs);
	lock_release(&sq->lock);
	return 0;
}

/* The same for any number of WQEs, none too, by which the head has gone `distance`. */
INLINE int sq_end_chain(struct sq *sq, const union segment *last, uint32_t distance, bool inlined)
{
	if (likely(distance))
		return sq_end_post(sq, last, blueflame_wqebbs(sq, distance, wqe_ds(last), inlined));
	lock_release(&sq->lock);
	return 0;
}
