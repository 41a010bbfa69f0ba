/* What happens when a shared register is not simply its owner's. */
#include "mlx/provider/hw/doorbell.h"

#include "mlx/provider/base/wait.h"
#include "mlx/provider/hw/dbrec.h"

/* No WQE starts so. A doorbell that is being rung cannot be replaced, or it might never be done. */
#define RINGING UINT64_MAX

static void ring(struct doorbell *doorbell, struct deferred_doorbell *deferred)
{
	const union segment last = { .wide = { (FORCE __be64)atomic_exchange(&deferred->bytes,
									     RINGING) } };
	uint64_t unchanged = RINGING;
	uintptr_t half;

	write_dbrec(deferred->dbrec, wqe_index(&last) + wqebbs_for(wqe_ds(&last)));
	half = doorbell_open(doorbell);
	mmio_write64(half, last.wide[0]);
	doorbell_close(doorbell, half);
	/* Its queue may have deferred the next by now. */
	atomic_compare_exchange_strong(&deferred->bytes, &unchanged, 0);
}

/* Whoever has the register instead will come here in turn. */
void doorbell_ring_deferred(struct doorbell *doorbell)
{
	while (lock_try_as_owner(&doorbell->lock, FOR_THIS_CALL) ||
	       lock_try_unbiased(&doorbell->lock, 0, false)) {
		struct deferred_doorbell *deferred = atomic_exchange(&doorbell->deferred, NULL);

		for (struct deferred_doorbell *next; deferred; deferred = next) {
			next = deferred->next;
			ring(doorbell, deferred);
		}
		if (!doorbell_give_back(doorbell))
			return;
	}
}

static bool replace(struct deferred_doorbell *own, uint64_t bytes)
{
	uint64_t earlier = own->bytes;

	return earlier && earlier != RINGING &&
	       atomic_compare_exchange_strong(&own->bytes, &earlier, bytes);
}

static void defer(struct doorbell *doorbell, struct deferred_doorbell *own, uint64_t bytes)
{
	own->bytes = bytes;
	own->next = doorbell->deferred;
	while (!atomic_compare_exchange_weak(&doorbell->deferred, &own->next, own))
		continue;
	/* Now the holder will see it, or we see that the holder has gone. */
	fence_heavily();
}

bool doorbell_take_or_defer(struct doorbell *doorbell, struct deferred_doorbell *own, __be64 bytes,
			    bool earns)
{
	order_wqes_before_dbrec();
	if (!replace(own, (FORCE uint64_t)bytes)) {
		if (lock_try_unbiased(&doorbell->lock, LOOKS_PER_ROUND - 1, earns))
			return true;
		defer(doorbell, own, (FORCE uint64_t)bytes);
	}
	/* Also after a replacement, since another may have seen us try and left its doorbell to us.
	 */
	doorbell_ring_deferred(doorbell);
	return false;
}

void doorbell_await(const struct deferred_doorbell *own)
{
	WAIT_WHILE(own->bytes);
}
