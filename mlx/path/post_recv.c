/*
 * Posting receives to a QP, a work queue or an SRQ. The usual thread posts receives with one buffer
 * in a function that calls no other. From the first that is different, a fuller loop takes over.
 */
#include "mlx/path/path.h"
#include "mlx/queue/qp.h"
#include "mlx/queue/srq.h"

/* Writes a receive at *head and advances it, or declines. `count` is its number of SGEs. */
INLINE bool write_receive(struct rq *rq, bool shared, uint32_t *head, const struct ibv_recv_wr *wr,
			  size_t count)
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

/* `mark` is that of the section that we are in, if any. */
INLINE int post_any(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
		    struct thread_mark *mark)
{
	uint32_t first, head;
	int error = 0;

	lock_keep_or_acquire(&rq->lock, mark);
	for (first = head = rq->head; wr; wr = wr->next) {
		if (likely(write_receive(rq, shared, &head, wr, (size_t)wr->num_sge)))
			continue;
		rq->head = head;
		error = rq_append(rq, wr, first);
		head = rq->head;
		if (error) {
			*bad_wr = wr;
			break;
		}
	}
	rq->head = head;
	if (likely(rq->record))
		rq_publish(rq, shared, head);
	lock_release(&rq->lock);
	return error;
}

static OUT_OF_LINE int post_any_own(struct rq *rq, struct ibv_recv_wr *wr,
				    struct ibv_recv_wr **bad_wr, struct thread_mark *mark)
{
	return post_any(rq, false, wr, bad_wr, mark);
}

static OUT_OF_LINE int post_any_shared(struct rq *rq, struct ibv_recv_wr *wr,
				       struct ibv_recv_wr **bad_wr, struct thread_mark *mark)
{
	return post_any(rq, true, wr, bad_wr, mark);
}

INLINE int post(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct thread_mark *mark = this_thread;
	uint32_t head;

	if (unlikely(!wr) || unlikely(!lock_enter(&rq->lock, mark)))
		return (shared ? post_any_shared : post_any_own)(rq, wr, bad_wr, NULL);
	head = rq->head;
	do {
		if (unlikely(wr->num_sge != 1) ||
		    unlikely(!write_receive(rq, shared, &head, wr, 1))) {
			rq->head = head;
			return (shared ? post_any_shared : post_any_own)(rq, wr, bad_wr, mark);
		}
		wr = wr->next;
	} while (wr);
	rq->head = head;
	rq_publish(rq, shared, head);
	lock_leave(mark);
	return 0;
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
