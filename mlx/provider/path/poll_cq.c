/*
 * ibv_poll_cq. An empty queue is seen without its lock. One ordinary completion is taken
 * without a loop, and several of one sort in a loop that fits the registers that need no
 * saving. From the first completion that is different a loop for all sorts takes over, and after
 * that one that knows the careful path.
 *
 * The loops count down the entries `left` of the cq->wanted that the caller has room for.
 */
#include <errno.h>

#include "mlx/provider/base/explain.h"
#include "mlx/provider/path/path.h"
#include "mlx/provider/path/retire.h"

/* These take over the caller's hold on the lock. `cqe` is the next to take. */

static OUT_OF_LINE int poll_any(struct cq *cq, int left, struct ibv_wc *wc)
{
	int polled = cq->wanted - left;
	const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));
	uint32_t passed = 0;

	while (polled < cq->wanted) {
		unsigned int state = cqe_state(cqe, cq->lap_parity);
		enum verdict verdict = COMPLETED;

		if (!has_arrived(state))
			break;
		if (!retire_any(cq, cqe, state, into_wc(wc), true) &&
		    !retire_flushed_receive(cq, cqe, state, wc))
			verdict = complete_carefully(cq, cqe, wc);
		/* An error would hide the completions before it, so it waits for the next call. */
		if (unlikely(verdict == UNDECODED) && polled)
			break;
		cqe = cq_step(cq, cqe);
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
	cq_publish(cq, cq_advance(cq, cqe, passed));
	lock_release(&cq->lock);
	return after_telling(polled);
}

static OUT_OF_LINE int hand_over(struct cq *cq, int left, struct ibv_wc *wc,
				 const struct mlx5_cqe64 *cqe)
{
	cq_advance(cq, cqe, cq->wanted - left);
	return poll_any(cq, left, wc);
}

INLINE int finish(struct cq *cq, int left, const struct mlx5_cqe64 *cqe)
{
	int polled = cq->wanted - left;

	cq_publish(cq, cq_advance(cq, cqe, polled));
	lock_release(&cq->lock);
	return polled;
}

static OUT_OF_LINE int poll_mixed(struct cq *cq, int left, struct ibv_wc *wc,
				  const struct mlx5_cqe64 *cqe, unsigned int state)
{
	while (likely(retire_any(cq, cqe, state, into_wc(wc), false))) {
		cqe = cq_step(cq, cqe);
		if (!--left)
			return finish(cq, 0, cqe);
		wc++;
		state = cqe_state(cqe, cq->lap_parity);
	}
	return has_arrived(state) ? hand_over(cq, left, wc, cqe) : finish(cq, left, cqe);
}

/* `state` is that of `cqe`, which is of the given sort. */
INLINE int poll_run(struct cq *cq, int left, struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
		    unsigned int state, enum sort sort)
{
	do {
		if (unlikely(!retire(cq, cqe, state, sort, into_wc(wc), false)))
			return hand_over(cq, left, wc, cqe);
		cqe = cq_step(cq, cqe);
		if (!--left)
			return finish(cq, 0, cqe);
		wc++;
		state = cqe_state(cqe, cq->lap_parity);
	} while (is_of_sort(state, sort));
	return has_arrived(state) ? poll_mixed(cq, left, wc, cqe, state) : finish(cq, left, cqe);
}

#define DEFINE_RUN(name, sort)                                                        \
	static OUT_OF_LINE int name(struct cq *cq, int left, struct ibv_wc *wc,       \
				    const struct mlx5_cqe64 *cqe, unsigned int state) \
	{                                                                             \
		return poll_run(cq, left, wc, cqe, state, sort);                      \
	}
DEFINE_RUN(poll_sends, SENDS)
DEFINE_RUN(poll_results, SENDS_WITH_PAYLOAD)
DEFINE_RUN(poll_receives, RECEIVES)
DEFINE_RUN(poll_small_receives, RECEIVES_WITH_PAYLOAD)

INLINE int poll_several(struct cq *cq, int most, struct ibv_wc *wc, const struct mlx5_cqe64 *cqe,
			unsigned int state)
{
	cq->wanted = most;
	if (is_of_sort(state, SENDS))
		return poll_sends(cq, most, wc, cqe, state);
	if (is_of_sort(state, RECEIVES))
		return poll_receives(cq, most, wc, cqe, state);
	if (is_of_sort(state, RECEIVES_WITH_PAYLOAD))
		return poll_small_receives(cq, most, wc, cqe, state);
	if (is_of_sort(state, SENDS_WITH_PAYLOAD))
		return poll_results(cq, most, wc, cqe, state);
	return has_arrived(state) ? hand_over(cq, most, wc, cqe) : finish(cq, most, cqe);
}

static OUT_OF_LINE int poll_one_other(struct cq *cq, struct ibv_wc *wc,
				      const struct mlx5_cqe64 *cqe)
{
	return poll_several(cq, 1, wc, cqe, cqe_state(cqe, cq->lap_parity));
}

INLINE int poll_one(struct cq *cq, struct ibv_wc *wc, const struct mlx5_cqe64 *cqe)
{
	unsigned int state = cqe_state(cqe, cq->lap_parity);
	bool retired = false;

	if (is_of_sort(state, SENDS))
		retired = retire(cq, cqe, state, SENDS, into_wc(wc), false);
	else if (is_of_sort(state, RECEIVES))
		retired = retire(cq, cqe, state, RECEIVES, into_wc(wc), false);
	if (unlikely(!retired))
		return poll_one_other(cq, wc, cqe);
	cq_publish(cq, cq_advance(cq, cq_step(cq, cqe), 1));
	lock_release(&cq->lock);
	return 1;
}

INLINE int poll_locked(struct cq *cq, int most, struct ibv_wc *wc)
{
	const struct mlx5_cqe64 *cqe = cqe_at(cq_next(cq));

	if (most == 1)
		return poll_one(cq, wc, cqe);
	if (likely(most > 1))
		return poll_several(cq, most, wc, cqe, cqe_state(cqe, cq->lap_parity));
	lock_release(&cq->lock);
	return 0;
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
