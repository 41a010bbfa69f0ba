/* ibv_start_poll, ibv_next_poll and ibv_end_poll. The fields are read in queue/cq_fields.c. */
#include <errno.h>

#include "mlx/hw/clock.h"
#include "mlx/path/path.h"
#include "mlx/path/retire.h"

/* Makes `cqe`, which is the next, the current one. */
INLINE bool step_quickly(struct cq *cq, const struct mlx5_cqe64 *cqe, unsigned int state)
{
	if (unlikely(!retire_quickly(cq, cqe, state, &cq->verbs.ex.wr_id, NULL, false)))
		return false;
	cq->verbs.ex.status = IBV_WC_SUCCESS;
	cq->current = cqe;
	cq_advance(cq, cq_step(cq, cqe), 1);
	return true;
}

static OUT_OF_LINE int step_carefully(struct cq *cq)
{
	enum verdict verdict = SWALLOWED;

	while (verdict == SWALLOWED) {
		const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));

		if (!has_arrived(cqe_state(cqe, cq->lap_parity)))
			return ENOENT;
		verdict = complete_carefully(cq, cqe, &cq->careful_wc);
		cq->careful_cqe = *cqe;
		cq_advance(cq, cq_step(cq, cqe), 1);
	}
	cq->current = &cq->careful_cqe;
	cq->verbs.ex.wr_id = cq->careful_wc.wr_id;
	cq->verbs.ex.status = cq->careful_wc.status;
	return verdict == COMPLETED ? 0 : EIO;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = cq_of_ex(ex);
	const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));
	unsigned int state = cqe_state(cqe, cq->lap_parity);

	if (step_quickly(cq, cqe, state))
		return 0;
	return has_arrived(state) ? step_carefully(cq) : ENOENT;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = cq_of_ex(ex);

	cq_publish(cq, cq_consumed(cq));
	lock_release(&cq->lock);
}

/* A start that fails is not followed by ibv_end_poll. */
static OUT_OF_LINE int start_any(struct cq *cq, bool have_hold)
{
	int error;

	if (!have_hold)
		lock_acquire(&cq->lock);
	error = next_poll(&cq->verbs.ex);
	if (error)
		end_poll(&cq->verbs.ex);
	return error;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = cq_of_ex(ex);
	uintptr_t place = cq_next(cq);
	unsigned int state = peek_at(place);

	if (unlikely(attr->comp_mask))
		return EINVAL;
	if (!has_arrived(state))
		return likely(cq_stayed_at(cq, place)) ? ENOENT : start_any(cq, false);
	/* If the lock is ours now it has been ours all along, and so `place` is still the next. */
	if (unlikely(!lock_acquire_if_owner(&cq->lock)))
		return start_any(cq, false);
	return step_quickly(cq, cqe_at(place), state) ? 0 : start_any(cq, true);
}

/* The clock is read first, so that finding it busy consumes nothing. */
static int start_poll_with_clock(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = cq_of_ex(ex);
	struct mlx5dv_clock_info conversion;
	uintptr_t place = cq_next(cq);
	int error;

	if (!attr->comp_mask && !has_arrived(peek_at(place)) && cq_stayed_at(cq, place))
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
