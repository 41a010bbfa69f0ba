/*
 * ibv_poll_cq. An empty queue is seen without its lock. The usual thread takes ordinary completions
 * in a function that calls no other. From the first that is different, a fuller loop takes over.
 */
#include <errno.h>

#include "mlx/path/path.h"
#include "mlx/path/retire.h"

/* `wc` is the next entry to fill, of which `most` are left; `mark` is our section's, if any. */
static OUT_OF_LINE int poll_any(struct cq *cq, int most, struct ibv_wc *wc, int polled,
				struct thread_mark *mark)
{
	uint32_t passed = 0;
	uintptr_t place;

	lock_keep_or_acquire(&cq->lock, mark);
	for (place = cq_next(cq); polled < most && cqe_arrived(place);) {
		enum verdict verdict = COMPLETED;

		if (!retire_quickly(cq, cqe_at(place), &wc->wr_id, wc))
			verdict = complete_carefully(cq, cqe_at(place), wc);
		/* An error would hide the completions before it, so it waits for the next call. */
		if (unlikely(verdict == UNDECODED) && polled)
			break;
		place = cq_place_after(cq, place);
		passed++;
		if (unlikely(verdict == UNDECODED)) {
			polled = -EIO;
			break;
		}
		if (likely(verdict == COMPLETED)) {
			polled++;
			wc++;
		}
	}
	cq_publish(cq, cq_advance(cq, place, passed));
	lock_release(&cq->lock);
	return polled;
}

int WITH_ISA(poll_cq)(struct ibv_cq *ibv, int most, struct ibv_wc *wc)
{
	struct cq *cq = cq_of(ibv);
	uintptr_t place = cq_next(cq);
	struct thread_mark *mark;
	int polled = 0;

	if (!cqe_arrived(place))
		return cq_stayed_at(cq, place) ? 0 : poll_any(cq, most, wc, 0, NULL);
	/* If the lock is ours now it has been ours all along, and so `place` is still the next. */
	mark = this_thread;
	if (unlikely(most <= 0) || unlikely(!lock_enter(&cq->lock, mark)))
		return poll_any(cq, most, wc, 0, NULL);
	do {
		if (unlikely(!retire_quickly(cq, cqe_at(place), &wc->wr_id, wc))) {
			cq_advance(cq, place, polled);
			return poll_any(cq, most, wc, polled, mark);
		}
		place = cq_place_after(cq, place);
		wc++;
	} while (++polled < most && cqe_arrived(place));
	cq_publish(cq, cq_advance(cq, place, polled));
	lock_leave(mark);
	return polled;
}
