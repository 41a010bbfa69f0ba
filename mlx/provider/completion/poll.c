/* ibv_poll_cq. An empty queue is seen without its lock, and one completion taken without a loop. */
#include "mlx/provider/completion/poll.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/completion/decode.h"

/* These take over the caller's hold on the lock. */

INLINE void end_poll(struct cq *cq, struct cq_cursor at)
{
	cq_set_next(cq, at);
	cq_publish(cq, at.index);
	lock_release(&cq->lock);
}

static OUT_OF_LINE int poll_several(struct cq *cq, int most, struct ibv_wc *wc)
{
	struct cq_cursor at = cq_next(cq);
	enum verdict verdict = COMPLETED;
	int polled = 0;

	for (; polled < most; polled++, wc++) {
		assume(wc);
		verdict = take_completion(cq, wc, &at);
		if (verdict != COMPLETED)
			break;
	}
	/* An error would hide the completions before it, so it waits for the next call. */
	if (unlikely(verdict == UNDECODED && !polled)) {
		at = skip_undecoded(cq, at);
		polled = -EIO;
	}
	end_poll(cq, at);
	return after_telling(polled);
}

INLINE int poll_locked(struct cq *cq, int most, struct ibv_wc *wc)
{
	struct cq_cursor at;

	if (most != 1)
		return poll_several(cq, most, wc);
	assume(wc);
	at = cq_next(cq);
	if (unlikely(decode((struct decoder){ cq, wc, .brief = true }, at) != COMPLETED))
		return poll_several(cq, 1, wc);
	end_poll(cq, cursor_after_cqe(cq, at));
	return 1;
}

static OUT_OF_LINE int poll_unbiased(struct cq *cq, int most, struct ibv_wc *wc)
{
	lock_acquire_unbiased(&cq->lock, FOR_THIS_CALL);
	return poll_locked(cq, most, wc);
}

int WITH_ISA(poll_cq)(struct ibv_cq *ibv, int most, struct ibv_wc *wc)
{
	struct cq *cq = cq_of(ibv);

	if (cq_is_empty(cq))
		return 0;
	if (unlikely(!lock_try_as_owner(&cq->lock, FOR_THIS_CALL)))
		return poll_unbiased(cq, most, wc);
	return poll_locked(cq, most, wc);
}
