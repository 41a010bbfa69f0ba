/* ibv_start_poll, ibv_next_poll and ibv_end_poll. The fields are read in queue/cq_fields.c. */
#include <errno.h>

#include "mlx/provider/base/detectors.h"
#include "mlx/provider/base/explain.h"
#include "mlx/provider/hw/clock.h"
#include "mlx/provider/path/path.h"
#include "mlx/provider/path/retire.h"

INLINE void move_past(struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	cq_move_next(cq, cq_step(cq, cqe));
	count_up(&cq->consumed);
}

INLINE struct destination into_cq(struct cq *cq)
{
	return (struct destination){ &cq->verbs.ex.wr_id, NULL, &cq->careful_wc.opcode };
}

/* For `cqe`, which is the next, and has been retired. */
INLINE int make_current(struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	cq->verbs.ex.status = IBV_WC_SUCCESS;
	cq->current = cqe;
	move_past(cq, cqe);
	return 0;
}

/* The same for one that was described in careful_wc. */
INLINE int make_current_as_described(struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	cq->verbs.ex.wr_id = cq->careful_wc.wr_id;
	cq->verbs.ex.status = cq->careful_wc.status;
	cq->careful_cqe = *cqe;
	cq->current = &cq->careful_cqe;
	move_past(cq, cqe);
	return 0;
}

/* Returns EAGAIN for a CQE that was not for the caller. */
INLINE int take_carefully(struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	enum verdict verdict = complete_carefully(cq, cqe, &cq->careful_wc);

	make_current_as_described(cq, cqe);
	if (likely(verdict == COMPLETED))
		return 0;
	return verdict == SWALLOWED ? EAGAIN : EIO;
}

static COLD int step_again(struct cq *cq)
{
	int error = EAGAIN;

	while (error == EAGAIN) {
		const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));

		error = has_arrived(cqe_state(cqe, cq->lap_parity)) ? take_carefully(cq, cqe)
								    : ENOENT;
	}
	return error;
}

static OUT_OF_LINE int step_carefully(struct cq *cq, const struct mlx5_cqe64 *cqe)
{
	int error = take_carefully(cq, cqe);

	return unlikely(error == EAGAIN) ? step_again(cq) : error;
}

static OUT_OF_LINE int step_thoroughly(struct cq *cq, const struct mlx5_cqe64 *cqe,
				       unsigned int state)
{
	return retire_any(cq, cqe, state, into_cq(cq), true) ? make_current(cq, cqe)
							     : step_carefully(cq, cqe);
}

static OUT_OF_LINE int step_past_error(struct cq *cq, const struct mlx5_cqe64 *cqe,
				       unsigned int state)
{
	if (retire_flushed_receive(cq, cqe, state, &cq->careful_wc))
		return make_current_as_described(cq, cqe);
	return step_carefully(cq, cqe);
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct cq *cq = cq_of_ex(ex);
	const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));
	unsigned int state = cqe_state(cqe, cq->lap_parity);

	if (likely(retire_any(cq, cqe, state, into_cq(cq), false)))
		return make_current(cq, cqe);
	if (!has_arrived(state))
		return ENOENT;
	if (cqe_kind(cqe) == MLX5_CQE_REQ || cqe_is_receive(cqe))
		return step_thoroughly(cq, cqe, state);
	return step_past_error(cq, cqe, state);
}

INLINE int release(struct cq *cq, int error)
{
	cq_publish(cq, cq_consumed(cq));
	lock_release(&cq->lock);
	return after_telling(error);
}

static void end_poll(struct ibv_cq_ex *ex)
{
	release(cq_of_ex(ex), 0);
}

static void end_poll_for_race_detector(struct ibv_cq_ex *ex)
{
	detector_release(&cq_of_ex(ex)->lock);
	end_poll(ex);
}

/* A start that fails is not followed by ibv_end_poll. */
static OUT_OF_LINE int start_any(struct cq *cq)
{
	int error = next_poll(&cq->verbs.ex);

	return error ? release(cq, error) : 0;
}

static OUT_OF_LINE int start_unbiased(struct cq *cq)
{
	lock_acquire_unbiased(&cq->lock, UNTIL_CLOSED);
	return start_any(cq);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = cq_of_ex(ex);
	const struct mlx5_cqe64 *cqe;

	if (unlikely(attr->comp_mask))
		return EINVAL;
	if (cq_is_empty(cq))
		return ENOENT;
	if (unlikely(!lock_try_as_owner(&cq->lock, UNTIL_CLOSED)))
		return start_unbiased(cq);
	cqe = cqe_at(cq_next(cq));
	if (likely(retire_any(cq, cqe, cqe_state(cqe, cq->lap_parity), into_cq(cq), false)))
		return make_current(cq, cqe);
	return start_any(cq);
}

/*
 * Inside the poll of a single-threaded CQ, stock lets a caller destroy a QP or resize the CQ. We
 * cannot tell that caller from another thread, so each step takes the lock for itself, and leaves a
 * copy of its completion that nothing will disturb.
 */
static OUT_OF_LINE int step_alone_thoroughly(struct cq *cq)
{
	const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));
	unsigned int state = cqe_state(cqe, cq->lap_parity);

	if (retire_any(cq, cqe, state, into_wc(&cq->careful_wc), true) ||
	    retire_flushed_receive(cq, cqe, state, &cq->careful_wc))
		return release(cq, make_current_as_described(cq, cqe));
	return release(cq, step_again(cq));
}

static OUT_OF_LINE int step_alone_unbiased(struct cq *cq)
{
	lock_acquire_unbiased(&cq->lock, FOR_THIS_CALL);
	return step_alone_thoroughly(cq);
}

INLINE int next_poll_alone(struct ibv_cq_ex *ex)
{
	struct cq *cq = cq_of_ex(ex);
	const struct mlx5_cqe64 *cqe;

	if (cq_is_empty(cq))
		return ENOENT;
	if (unlikely(!lock_try_as_owner(&cq->lock, FOR_THIS_CALL)))
		return step_alone_unbiased(cq);
	cqe = cqe_at(cq_next(cq));
	if (unlikely(!retire_any(cq, cqe, cqe_state(cqe, cq->lap_parity), into_wc(&cq->careful_wc),
				 false)))
		return step_alone_thoroughly(cq);
	return release(cq, make_current_as_described(cq, cqe));
}

static int start_poll_alone(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	return unlikely(attr->comp_mask) ? EINVAL : next_poll_alone(ex);
}

static void end_poll_alone(struct ibv_cq_ex *ex)
{
	(void)ex;
}

/* The clock is read first, so that finding it busy consumes nothing. */
static int start_poll_with_clock(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = cq_of_ex(ex);
	struct mlx5dv_clock_info conversion;
	int error;

	if (!attr->comp_mask && cq_is_empty(cq))
		return ENOENT;
	error = clock_read_conversion(cq->clock, &conversion)
			?: (cq->single_threaded ? start_poll_alone : start_poll)(ex, attr);
	if (!error)
		cq->conversion = conversion;
	return error;
}

void WITH_ISA(offer_polling)(struct cq *cq)
{
	struct ibv_cq_ex *ex = &cq->verbs.ex;

	ex->start_poll = cq->single_threaded ? start_poll_alone : start_poll;
	ex->next_poll = cq->single_threaded ? next_poll_alone : next_poll;
	ex->end_poll = cq->single_threaded ? end_poll_alone : end_poll;
	if (!cq->single_threaded && has_race_detector())
		ex->end_poll = end_poll_for_race_detector;
	if (cq->clock)
		ex->start_poll = start_poll_with_clock;
}
