/* ibv_start_poll, ibv_next_poll and ibv_end_poll. The fields are read in queue/cq_fields.c. */
#include <errno.h>

#include "mlx/hw/clock.h"
#include "mlx/path/path.h"
#include "mlx/path/retire.h"

/* Makes the CQE at `place`, which has arrived, the current one. */
INLINE bool step_quickly(struct cq *cq, uintptr_t place)
{
	if (unlikely(!retire_quickly(cq, cqe_at(place), &cq->verbs.ex.wr_id, NULL)))
		return false;
	cq->verbs.ex.status = IBV_WC_SUCCESS;
	cq->current = cqe_at(place);
	cq_advance(cq, cq_place_after(cq, place), 1);
	return true;
}

static OUT_OF_LINE int step_carefully(struct cq *cq)
{
	enum verdict verdict = SWALLOWED;

	while (verdict == SWALLOWED) {
		uintptr_t place = cq_next(cq);

		if (!cqe_arrived(place))
			return ENOENT;
		order_owner_before_cqe();
		verdict = complete_carefully(cq, cqe_at(place), &cq->careful_wc);
		cq->careful_cqe = *cqe_at(place);
		cq_advance(cq, cq_place_after(cq, place), 1);
	}
	cq->current = &cq->careful_cqe;
	cq->verbs.ex.wr_id = cq->careful_wc.wr_id;
	cq->verbs.ex.status = cq->careful_wc.status;
	return verdict == COMPLETED ? 0 : EIO;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = cq_of_ex(ex);
	uintptr_t place = cq_next(cq);

	if (!cqe_arrived(place))
		return ENOENT;
	return step_quickly(cq, place) ? 0 : step_carefully(cq);
}

static void end_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = cq_of_ex(ex);

	cq_publish(cq, cq_consumed(cq));
	lock_release(&cq->lock);
}

/* A start that fails is not followed by ibv_end_poll. */
static OUT_OF_LINE int start_any(struct cq *cq, struct thread_mark *mark)
{
	int error;

	lock_keep_or_acquire(&cq->lock, mark);
	error = next_poll(&cq->verbs.ex);
	if (error)
		end_poll(&cq->verbs.ex);
	return error;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = cq_of_ex(ex);
	uintptr_t place = cq_next(cq);
	struct thread_mark *mark;

	if (unlikely(attr->comp_mask))
		return EINVAL;
	if (!cqe_arrived(place))
		return cq_stayed_at(cq, place) ? ENOENT : start_any(cq, NULL);
	/* If the lock is ours now it has been ours all along, and so `place` is still the next. */
	mark = this_thread;
	if (unlikely(!lock_enter(&cq->lock, mark)))
		return start_any(cq, NULL);
	if (unlikely(!step_quickly(cq, place)))
		return start_any(cq, mark);
	lock_keep(&cq->lock, mark);
	return 0;
}

/* The clock is read first, so that finding it busy consumes nothing. */
static int start_poll_with_clock(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = cq_of_ex(ex);
	struct mlx5dv_clock_info conversion;
	uintptr_t place = cq_next(cq);
	int error;

	if (!attr->comp_mask && !cqe_arrived(place) && cq_stayed_at(cq, place))
		return ENOENT;
	error = clock_read_conversion(cq->clock, &conversion) ?: start_poll(ex, attr);
	if (!error)
		cq->conversion = conversion;
	return error;
}

void WITH_ISA(offer_polling)(struct cq *cq)
{
	cq->verbs.ex.start_poll = cq->clock ? start_poll_with_clock : start_poll;
	cq->verbs.ex.next_poll = next_poll;
	cq->verbs.ex.end_poll = end_poll;
}
