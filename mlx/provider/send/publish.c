#include "mlx/provider/send/publish.h"

#include "mlx/provider/send/ring.h"

static COLD void sign(struct sq *sq)
{
	for (uint32_t at = sq->first_unsigned; at != sq->head.cursor;
	     at = sq_info_at(sq, at)->end) {
		struct staging staging;
		struct site site = sq_site_of(sq, at);

		site.wqe->control.signature =
			~xor_of_bytes(site_read(sq, site, &staging), (size_t)site.ds * DS_SIZE);
	}
	sq->first_unsigned = sq->head.cursor;
}

INLINE void ring_and_leave(struct sq *sq, struct addition added)
{
	ring_doorbell(sq, added);
	doorbell_leave(sq->doorbell);
}

void sq_publish(struct sq *sq, struct addition added)
{
	if (unlikely(sq->signatures))
		sign(sq);
	passes_to_adapter(sq);
	if (!sq->doorbell->shared)
		ring_doorbell(sq, added);
	else if (likely(doorbell_take_if_idle(sq->doorbell)) ||
		 doorbell_take_or_defer(sq->doorbell, &sq->deferred, added.last->wide[0],
					lock_is_biased(&sq->lock)))
		ring_and_leave(sq, added);
}

__attribute__((flatten)) int sq_publish_and_release(struct sq *sq, const union segment *last,
						    uint32_t wqebbs, bool bare, bool inlined)
{
	sq_publish(sq, (struct addition){ last, wqebbs, bare, inlined });
	lock_release(&sq->lock);
	return 0;
}
