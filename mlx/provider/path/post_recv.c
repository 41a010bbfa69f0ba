/*
 * Posting receives to a QP, a work queue or an SRQ. A receive posted
 * alone, and a chain of receives with one SGE each, run in functions that call no other. All else
 * runs in a fuller loop, which hands what it declines to the careful path.
 */
#include "mlx/provider/base/explain.h"
#include "mlx/provider/path/path.h"
#include "mlx/provider/queue/qp.h"
#include "mlx/provider/queue/srq.h"

/* Writes a receive at `head`, or declines. `count` is its number of SGEs. */
INLINE bool write_receive(const struct rq *rq, bool shared, uint32_t head, uint32_t successor,
			  const struct ibv_recv_wr *wr, uint32_t count, bool alone)
{
	const struct ibv_sge *sges = wr->sg_list;
	uint32_t slot = rq_slot_of(rq, shared, head);
	union unit *segments;

	if (unlikely(count && !sges) || (count == 1 && unlikely(!fits_a_segment(sges->length))) ||
	    unlikely(!rq_may_advance(rq, shared, head, successor)))
		return false;
	rq->wr_ids[slot] = wr->wr_id;
	segments = rq_segments(rq, slot);
	if (count != rq->quick_sges || !count) {
		if (unlikely(count >= rq->quick_sges))
			return false;
		put_terminator(segments + count);
	}
	/* A caller has usually just filled a lone SGE, and one load of three recent stores stalls.
	 */
	if (count == 1 && alone)
		put_pointer(segments, sges->addr, sges->length, sges->lkey);
	else if (count == 1)
		put_sge(segments, sges);
	else if (count && unlikely(!put_sges(segments, sges, count)))
		return false;
	if (shared)
		rq_link(rq, segments, successor);
	return true;
}

/* The functions from here on take over the caller's hold on the lock. */

/* `head` is past the receives before `wr`, if any. */
INLINE int post_rest(struct rq *rq, bool shared, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad_wr, uint32_t head, uint32_t posted)
{
	uint32_t first = rq->head;
	int error = 0;

	for (; wr; wr = wr->next, posted++) {
		uint32_t successor = rq_successor(rq, shared, head);

		if (shared && !rq_may_advance(rq, true, head, successor))
			successor = rq_find_vacant(rq, head);
		if (likely(wr->num_sge == 1)
			    ? write_receive(rq, shared, head, successor, wr, 1, false)
			    : write_receive(rq, shared, head, successor, wr, (uint32_t)wr->num_sge,
					    false)) {
			head = successor;
			continue;
		}
		rq->head = head;
		error = rq_append(rq, wr, first);
		head = rq->head;
		if (error) {
			*bad_wr = wr;
			break;
		}
	}
	if (likely(rq->record))
		rq_publish(rq, shared, head, posted);
	lock_release(&rq->lock);
	return after_telling_why(error);
}

static OUT_OF_LINE int post_any(struct rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
				uint32_t head, uint32_t posted)
{
	return rq_is_shared(rq) ? post_rest(rq, true, wr, bad_wr, head, posted)
				: post_rest(rq, false, wr, bad_wr, head, posted);
}

static OUT_OF_LINE int hand_over(struct rq *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_any(rq, wr, bad_wr, rq->head, rq->posted);
}

INLINE int post_alone(struct rq *rq, bool shared, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr, uint32_t count)
{
	uint32_t head = rq->head;
	uint32_t successor = rq_successor(rq, shared, head);

	if (unlikely(!write_receive(rq, shared, head, successor, wr, count, true)))
		return hand_over(rq, wr, bad_wr);
	rq_publish(rq, shared, successor, rq->posted + 1);
	lock_release(&rq->lock);
	return 0;
}

INLINE int post_run(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	uint32_t head = rq->head;
	uint32_t posted = rq->posted;

	do {
		uint32_t successor = rq_successor(rq, shared, head);

		if (unlikely(wr->num_sge != 1) ||
		    unlikely(!write_receive(rq, shared, head, successor, wr, 1, false))) {
			return post_any(rq, wr, bad_wr, head, shared ? posted : 0);
		}
		head = successor;
		posted++;
		wr = wr->next;
	} while (wr);
	rq_publish(rq, shared, head, posted);
	lock_release(&rq->lock);
	return 0;
}

#define STEP(name)                                                         \
	static OUT_OF_LINE int name(struct rq *rq, struct ibv_recv_wr *wr, \
				    struct ibv_recv_wr **bad_wr)

STEP(post_own_run)
{
	return post_run(rq, false, wr, bad_wr);
}

STEP(post_shared_run)
{
	return post_run(rq, true, wr, bad_wr);
}

STEP(post_own_list)
{
	assume(wr->num_sge != 1);
	return post_alone(rq, false, wr, bad_wr, (uint32_t)wr->num_sge);
}

STEP(post_shared_list)
{
	assume(wr->num_sge != 1);
	return post_alone(rq, true, wr, bad_wr, (uint32_t)wr->num_sge);
}

INLINE int post_locked(struct rq *rq, bool shared, struct ibv_recv_wr *wr,
		       struct ibv_recv_wr **bad_wr)
{
	if (unlikely(!wr))
		return hand_over(rq, wr, bad_wr);
	if (unlikely(wr->next))
		return shared ? post_shared_run(rq, wr, bad_wr) : post_own_run(rq, wr, bad_wr);
	if (unlikely(wr->num_sge != 1))
		return shared ? post_shared_list(rq, wr, bad_wr) : post_own_list(rq, wr, bad_wr);
	return post_alone(rq, shared, wr, bad_wr, 1);
}

static OUT_OF_LINE int post_unbiased(struct rq *rq, struct ibv_recv_wr *wr,
				     struct ibv_recv_wr **bad_wr)
{
	lock_acquire_unbiased(&rq->lock, FOR_THIS_CALL);
	return rq_is_shared(rq) ? post_locked(rq, true, wr, bad_wr)
				: post_locked(rq, false, wr, bad_wr);
}

INLINE int post(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	/* Saves the register that would hold the address of the QP or the SRQ. */
	settle(rq);
	if (unlikely(!lock_try_as_owner(&rq->lock, FOR_THIS_CALL)))
		return post_unbiased(rq, wr, bad_wr);
	return post_locked(rq, shared, wr, bad_wr);
}

int WITH_ISA(post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post(&qp_of(qp)->rq, false, wr, bad_wr);
}

int WITH_ISA(post_wq_recv)(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post(&wq_of(wq)->rq, false, wr, bad_wr);
}

int WITH_ISA(post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			    struct ibv_recv_wr **bad_wr)
{
	return post(&srq_of(srq)->rq, true, wr, bad_wr);
}
