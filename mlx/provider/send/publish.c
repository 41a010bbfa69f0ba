#include "mlx/provider/send/publish.h"

#include "mlx/provider/send/ring.h"

static COLD void sign(struct sq *sq)
{
	for (uint32_t at = sq->first_unsigned; at != sq->head.cursor;
	     at = sq_info_at(sq, at)->end) {
		struct staging staging;
		unsigned int ds;
		const union segment *wqe = sq_read_wqe(sq, at, &staging, &ds);

		sq_wqe_at(sq, at)->control.signature = ~xor_of_bytes(wqe, (size_t)ds * DS_SIZE);
	}
	sq->first_unsigned = sq->head.cursor;
}

void sq_publish(struct sq *sq, const union segment *last, unsigned int wqebbs)
{
	struct doorbell *doorbell = sq->doorbell;
	bool shared = doorbell->shared;

	if (unlikely(sq->signatures))
		sign(sq);
	passes_to_adapter(sq);
	if (shared && unlikely(!doorbell_take_if_idle(doorbell)) &&
	    !doorbell_take_or_defer(doorbell, &sq->deferred, last->wide[0],
				    lock_is_biased(&sq->lock)))
		return;
	ring_doorbell(sq, last, wqebbs);
	if (shared)
		doorbell_leave(doorbell);
}

__attribute__((flatten)) int sq_publish_and_release(struct sq *sq, const union segment *last,
						    unsigned int wqebbs)
{
	sq_publish(sq, last, wqebbs);
	lock_release(&sq->lock);
	return 0;
}
