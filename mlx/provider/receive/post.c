/*
 * Posting receives to a QP, a work queue or an SRQ: the check, the encoder, and the loops around
 * them. Most receives have one SGE and take the next slot, so `append` is compiled for those apart,
 * alone and in a chain. A function hands any other to post_any, before it has checked anything.
 */
#include "mlx/provider/base/explain.h"
#include "mlx/provider/hw/data_list.h"
#include "mlx/provider/receive/receive.h"
#include "mlx/provider/receive/refusal.h"

/* How far a call has got. */
struct progress {
	uint32_t head;
	uint32_t posted; /* counts only for a shared queue */
};

/* What the head becomes if the next slot is free, or else the head. */
INLINE uint32_t next_in_turn(const struct rq *rq, bool shared, uint32_t head)
{
	uint32_t next = shared ? (head + 1) & rq->search_mask : head + 1;

	if (shared)
		return acquire_if(&rq->vacant[next], !=, 0) ? next : head;
	return acquire_if(&rq->limit, !=, head) ? next : head;
}

/* `ds` gets the number of data segments. A queue that has room takes one SGE at least. */
INLINE enum receive_refusal check(const struct rq_ring *ring, const struct ibv_sge *sges,
				  size_t count, size_t *ds)
{
	struct data_list list;

	if (count > 1 && unlikely(count > ring->most_sges))
		return RECEIVE_TOO_MANY_SGES;
	if (unlikely(count && !sges))
		return RECEIVE_NULL_SGE_LIST;
	list = measure_data_list(sges, count);
	*ds = list.ds;
	return unlikely(list.too_long) ? RECEIVE_SGE_TOO_LONG : RECEIVE_ACCEPTED;
}

/* The adapter's sum takes in the queue's number and the position where the chain began. */
static COLD void sign(const struct rq *rq, union segment *segments, size_t ds)
{
	uint16_t position = rq->head;

	segments[-1] = (union segment){ 0 };
	segments[-1].signature.signature = ~(xor_of_bytes(segments, ds * DS_SIZE) ^
					     xor_of_bytes(&rq->number, sizeof(rq->number)) ^
					     xor_of_bytes(&position, sizeof(position)));
}

/* Checks a receive of `count` SGEs, writes it at the head, and moves that to `next`. */
INLINE enum receive_refusal append(const struct rq *rq, const struct rq_ring *ring, bool shared,
				   bool signs, const struct ibv_recv_wr *wr, size_t count,
				   struct progress *at, uint32_t next)
{
	uint32_t slot = shared ? at->head : at->head & ring->slot_mask;
	union segment *segments = rq_segments(ring, slot);
	const struct ibv_sge *sges = wr->sg_list;
	size_t ds = 0;
	enum receive_refusal refusal = check(ring, sges, count, &ds);

	if (unlikely(refusal || next == at->head))
		return refusal ?: RECEIVE_QUEUE_FULL;
	put_data_list(segments, sges, count, ds, 0);
	if (ds < ring->most_sges)
		put_terminator(segments + ds);
	if (shared) {
		put_link(segments, next);
		rq_occupy(rq, next);
	} else if (unlikely(signs)) {
		sign(rq, segments, smaller(ds + 1, count));
	}
	ring->wr_ids[slot] = wr->wr_id;
	*at = (struct progress){ next, at->posted + shared };
	return RECEIVE_ACCEPTED;
}

/* The functions from here on take over the caller's hold on the lock. */

INLINE int end_post(struct rq *rq, bool shared, struct progress at)
{
	rq_publish(rq, shared, at.head, at.posted);
	lock_release(&rq->lock);
	return 0;
}

/* The receives before a refused one stand. */
static OUT_OF_LINE int end_refused(struct rq *rq, struct ibv_recv_wr *wr,
				   struct ibv_recv_wr **bad_wr, struct progress at,
				   enum receive_refusal refusal)
{
	int error = rq_explain(rq, refusal, wr);

	*bad_wr = wr;
	end_post(rq, is_shared(rq->ring.kind), at);
	return after_telling(error);
}

INLINE int post_any(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
		    struct progress at)
{
	for (; wr; wr = wr->next) {
		uint32_t next = next_in_turn(rq, shared, at.head);
		enum receive_refusal refusal;

		if (shared && unlikely(next == at.head))
			next = rq_find_vacant(rq, at.head);
		refusal = append(rq, &rq->ring, shared, rq->ring.signatures, wr,
				 (size_t)wr->num_sge, &at, next);
		if (unlikely(refusal))
			return end_refused(rq, wr, bad_wr, at, refusal);
	}
	return end_post(rq, shared, at);
}

#define STEP(name, ...)                                                    \
	static OUT_OF_LINE int name(struct rq *rq, struct ibv_recv_wr *wr, \
				    struct ibv_recv_wr **bad_wr, ##__VA_ARGS__)

STEP(post_any_own, struct progress at)
{
	return post_any(rq, false, wr, bad_wr, at);
}

STEP(post_any_shared, struct progress at)
{
	return post_any(rq, true, wr, bad_wr, at);
}

INLINE struct progress start_of_post(const struct rq *rq, bool shared)
{
	return (struct progress){ rq->head, shared ? rq->posted : 0 };
}

/* For a queue without signatures. `alone` says that there is no chain. */
INLINE int post_run(struct rq *rq, bool shared, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
		    bool alone)
{
	struct progress at = start_of_post(rq, shared);
	const struct rq_ring copy = rq->ring;

	do {
		uint32_t next = next_in_turn(rq, shared, at.head);
		enum receive_refusal refusal;

		if (unlikely(wr->num_sge != 1 || next == at.head))
			return (shared ? post_any_shared : post_any_own)(rq, wr, bad_wr, at);
		refusal = append(rq, alone ? &rq->ring : &copy, shared, false, wr, 1, &at, next);
		if (unlikely(refusal))
			return end_refused(rq, wr, bad_wr, at, refusal);
	} while (!alone && (wr = wr->next));
	return end_post(rq, shared, at);
}

STEP(post_own_run)
{
	return post_run(rq, false, wr, bad_wr, false);
}

STEP(post_shared_run)
{
	return post_run(rq, true, wr, bad_wr, false);
}

INLINE int post_locked(struct rq *rq, bool shared, struct ibv_recv_wr *wr,
		       struct ibv_recv_wr **bad_wr)
{
	if (unlikely(!wr || (!shared && rq->ring.signatures)))
		return (shared ? post_any_shared : post_any_own)(rq, wr, bad_wr,
								 start_of_post(rq, shared));
	if (unlikely(wr->next))
		return shared ? post_shared_run(rq, wr, bad_wr) : post_own_run(rq, wr, bad_wr);
	return post_run(rq, shared, wr, bad_wr, true);
}

STEP(post_unbiased)
{
	lock_acquire_unbiased(&rq->lock, FOR_THIS_CALL);
	return is_shared(rq->ring.kind) ? post_locked(rq, true, wr, bad_wr)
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
	return post(rq_before(qp), false, wr, bad_wr);
}

int WITH_ISA(post_wq_recv)(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post(rq_before(wq), false, wr, bad_wr);
}

int WITH_ISA(post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			    struct ibv_recv_wr **bad_wr)
{
	return post(rq_before(srq), true, wr, bad_wr);
}
