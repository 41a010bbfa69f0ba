/*
 * Posting receives to a QP, a work queue or an SRQ. A receive posted alone, by the queue's usual
 * thread, runs in a function that calls no other. All else runs in the loop for chains.
 */
#include "mlx/path/path.h"
#include "mlx/queue/qp.h"
#include "mlx/queue/srq.h"

/* Writes a receive at *head and advances it, or declines. `count` is its number of SGEs. */
INLINE bool write_receive(const struct rq *rq, bool shared, uint32_t *head,
			  const struct ibv_recv_wr *wr, size_t count)
{
	const struct ibv_sge *sges = wr->sg_list;
	union unit *segments;
	uint32_t slot;

	if (unlikely(count && !sges) || unlikely(!rq_may_advance(rq, shared, *head)))
		return false;
	slot = rq_slot_of(rq, shared, *head);
	segments = rq_segments(rq, slot);
	if (count != rq->quick_sges || !count) {
		if (unlikely(count >= rq->quick_sges))
			return false;
		put_terminator(segments + count);
	}
	if (count == 1) {
		if (unlikely(!fits_a_segment(sges->length)))
			return false;
		put_sge(segments, sges);
	} else if (count && unlikely(!put_sges(segments, sges, count))) {
		return false;
	}
	rq->wr_ids[slot] = wr->wr_id;
	*head = rq_successor(rq, shared, *head);
	if (shared)
		rq_link(rq, segments, *head);
	return true;
}

INLINE bool write_any(const struct rq *rq, bool shared, uint32_t *head,
		      const struct ibv_recv_wr *wr)
{
	if (likely(wr->num_sge == 1))
		return write_receive(rq, shared, head, wr, 1);
	return write_receive(rq, shared, head, wr, (size_t)wr->num_sge);
}

/* `mark` is that of the section that we are in, if any. */
INLINE int post_chain(struct rq *rq, bool shared, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr, struct thread_mark *mark)
{
	uint32_t first, head, posted;
	int error = 0;

	lock_keep_or_acquire(&rq->lock, mark);
	first = head = rq->head;
	for (posted = rq->posted; wr; wr = wr->next, posted++) {
		if (likely(write_any(rq, shared, &head, wr)))
			continue;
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
	return error;
}

static OUT_OF_LINE int post_own_chain(struct rq *rq, struct ibv_recv_wr *wr,
				      struct ibv_recv_wr **bad_wr, struct thread_mark *mark)
{
	return post_chain(rq, false, wr, bad_wr, mark);
}

static OUT_OF_LINE int post_shared_chain(struct rq *rq, struct ibv_recv_wr *wr,
					 struct ibv_recv_wr **bad_wr, struct thread_mark *mark)
{
	return post_chain(rq, true, wr, bad_wr, mark);
}

INLINE bool post_alone(struct rq *rq, bool shared, const struct ibv_recv_wr *wr)
{
	uint32_t head = rq->head;

	if (unlikely(!wr) || wr->next || unlikely(!write_any(rq, shared, &head, wr)))
		return false;
	rq_publish(rq, shared, head, rq->posted + 1);
	return true;
}

INLINE int post(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct thread_mark *mark = this_thread;

	if (unlikely(!lock_enter_plainly(&rq->lock, mark))) {
		mark = NULL;
	} else if (likely(post_alone(rq, shared, wr))) {
		lock_leave(mark);
		return 0;
	}
	return shared ? post_shared_chain(rq, wr, bad_wr, mark)
		      : post_own_chain(rq, wr, bad_wr, mark);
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
