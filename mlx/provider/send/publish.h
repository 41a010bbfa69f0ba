/* Telling the adapter of a send queue's new WQEs. The caller has the queue's lock. */
#pragma once

#include "mlx/provider/hw/dbrec.h"
#include "mlx/provider/send/sq.h"

/* The WQEs that a call has added. Several requests count as far too many WQEBBs, or as `bare`. */
struct addition {
	const union segment *last;
	uint32_t wqebbs;
	bool bare;    /* only a control segment */
	bool inlined; /* the last one's data is */
};

INLINE struct addition addition_of_batch(const struct sq *sq, bool inlined)
{
	return (struct addition){ sq->batch.last,
				  sq->head.cursor - sq->batch.start.cursor - ONE_REQUEST,
				  wqe_ds(sq->batch.last) == 1, inlined };
}

INLINE bool batch_is_empty(const struct sq *sq)
{
	return unlikely(sq->head.cursor == sq->batch.start.cursor);
}

/* BlueFlame is for a request posted alone. A bare control segment gains nothing by it. */
INLINE bool uses_blueflame(const struct sq *sq, struct addition added)
{
	if (unlikely(added.bare))
		return false;
	return likely(added.wqebbs <= sq->blueflame_wqebbs) ||
	       (added.inlined && added.wqebbs <= sq->inline_blueflame_wqebbs);
}

INLINE void write_blueflame(const struct sq *sq, uintptr_t half, const union segment *wqebb,
			    size_t count)
{
	mmio_write_wqebb(half, wqebb);
	while (unlikely(--count)) {
		wqebb += DS_PER_WQEBB;
		if (unlikely(wqebb == sq_ring_end(sq)))
			wqebb = sq->ring;
		mmio_write_wqebb(half += WQEBB_SIZE, wqebb);
	}
}

/* The caller has the register too. */
INLINE void ring_doorbell(const struct sq *sq, struct addition added)
{
	const union segment *last = added.last;
	struct doorbell *doorbell = sq->doorbell;
	uintptr_t half;

	passes_to_adapter(sq);
	write_dbrec(sq->dbrec, sq->head.cursor);
	half = doorbell_open(doorbell);
	if (uses_blueflame(sq, added))
		write_blueflame(sq, half, last, added.wqebbs);
	else
		mmio_write64(half, last->wide[0]);
	doorbell_close(doorbell, half);
	/*
	 * The next WQEBB was last touched a lap ago. Among many QPs it has left the cache since,
	 * and the next post's fence would wait for it.
	 */
	__builtin_prefetch(added.wqebbs == 1 ? last + DS_PER_WQEBB : sq_wqe_at(sq, sq->head.cursor),
			   1);
}

COLD void sq_sign(struct sq *sq);

/* The same for any queue: it signs the WQEs and takes a shared register, if need be. */
INLINE void sq_publish(struct sq *sq, struct addition added)
{
	if (unlikely(sq->signatures))
		sq_sign(sq);
	passes_to_adapter(sq);
	if (!sq->doorbell->shared) {
		ring_doorbell(sq, added);
	} else if (likely(doorbell_take_if_idle(sq->doorbell)) ||
		   doorbell_take_or_defer(sq->doorbell, &sq->deferred, added.last->wide[0],
					  lock_is_biased(&sq->lock))) {
		ring_doorbell(sq, added);
		doorbell_leave(sq->doorbell);
	}
}

INLINE int sq_release(struct sq *sq)
{
	lock_release(&sq->lock);
	return 0;
}

int sq_publish_and_release(struct sq *sq, const union segment *last, uint32_t wqebbs, bool bare,
			   bool inlined);

/* How a post ends that has added WQEs. Releases the lock, and returns 0. */
INLINE int sq_end_post(struct sq *sq, struct addition added)
{
	if (unlikely(!sq->rings_alone))
		return sq_publish_and_release(sq, added.last, added.wqebbs, added.bare,
					      added.inlined);
	ring_doorbell(sq, added);
	return sq_release(sq);
}

/* The same for sq->batch, which may be empty. `inlined` is said of its last WQE. */
INLINE int sq_end_batch(struct sq *sq, bool inlined)
{
	/* The usual batch, which takes one WQEBB, gets a copy of its own. */
	if (likely(sq->head.cursor == cursor_after(sq->batch.start.cursor, 1) &&
		   uses_blueflame(sq, addition_of_batch(sq, false))))
		return sq_end_post(sq, (struct addition){ sq->batch.last, 1, false, false });
	return batch_is_empty(sq) ? sq_release(sq)
				  : sq_end_post(sq, addition_of_batch(sq, inlined));
}
