/*
 * Posting receives to a QP, a work queue or an SRQ: the encoder, and the loops around it. A loop
 * hands a receive of another shape on, before it has checked anything.
 */
#include "mlx/provider/base/explain.h"
#include "mlx/provider/receive/receive.h"
#include "mlx/provider/receive/refusal.h"

typedef struct ibv_recv_wr recv_wr;

/* How far a call has got. */
struct progress {
	uint32_t head;
	uint32_t posted; /* counts only for a shared queue */
};

/* The copies of `append`. */
enum manner {
	ALONE,		 /* with one segment, into the next slot */
	IN_A_CHAIN,	 /* the same */
	ALONE_WITH_LIST, /* or into any slot */
	ANYHOW,		 /* only this serves a queue with signatures */
};

/* What the head becomes if the next slot is free, or else the head. */
INLINE uint32_t next_in_turn(const struct rq *rq, bool shared, uint32_t head)
{
	uint32_t next = shared ? (head + 1) & rq->search_mask : head + 1;

	if (shared)
		return acquire_if(&rq->vacant[next], !=, 0) ? next : head;
	return acquire_if(&rq->limit, !=, head) ? next : head;
}

/* The adapter's sum takes in the queue's number and the position where the chain began. */
static COLD void sign(const struct rq *rq, union segment *segments, size_t ds)
{
	uint16_t position = rq->head;

	segments[-LEADING_DS] = (union segment){ 0 };
	segments[-LEADING_DS].signature.signature =
		~(xor_of_bytes(segments, ds * DS_SIZE) ^
		  xor_of_bytes(&rq->number, sizeof(rq->number)) ^
		  xor_of_bytes(&position, sizeof(position)));
}

/* Checks a receive of `count` SGEs, writes it at the head, and moves that to `next`. */
INLINE enum refusal append(const struct rq *rq, const struct rq_ring *ring, bool shared,
			   enum manner manner, const recv_wr *wr, size_t count, struct progress *at,
			   uint32_t next)
{
	uint32_t slot = shared ? at->head : at->head & ring->slot_mask;
	union segment *segments;
	const struct ibv_sge *sges = wr->sg_list;
	size_t ds = 0;
	enum refusal refusal = check_sges(sges, count, ring->most_sges, &ds);

	if (unlikely(refusal || next == at->head))
		return refusal ?: QUEUE_FULL;
	segments = rq_segments(ring, slot);
	put_data_list(segments, sges, count, ds, 0, manner == ALONE);
	if (ds < ring->most_sges)
		put_terminator(segments + ds);
	if (shared)
		rq_link_to(rq, segments, next);
	else if (manner == ANYHOW && unlikely(ring->signatures))
		sign(rq, segments, smaller(ds + 1, count));
	ring->wr_ids[slot] = wr->wr_id;
	*at = (struct progress){ next, at->posted + shared };
	return ACCEPTED;
}

/* The functions from here on take over the caller's hold on the lock. */

static OUT_OF_LINE int end_refused(struct rq *rq, recv_wr *wr, recv_wr **bad_wr,
				   enum refusal refusal)
{
	int error = rq_errno(rq, refusal, wr);

	*bad_wr = wr;
	lock_release(&rq->lock);
	return after_telling(error);
}

typedef int post_function(struct rq *rq, recv_wr *wr, recv_wr **bad_wr, struct progress at);

/* Receives for as long as they suit `manner`. Those before a refused one stand. */
INLINE int post_run(struct rq *rq, bool shared, enum manner manner, recv_wr *wr, recv_wr **bad_wr,
		    struct progress at, post_function *post_rest)
{
	const struct rq_ring copy = rq->ring, *ring = manner == IN_A_CHAIN ? &copy : &rq->ring;
	bool alone = manner == ALONE || manner == ALONE_WITH_LIST;
	bool usual = manner == ALONE || manner == IN_A_CHAIN;
	enum refusal refusal = ACCEPTED;

	for (; wr; wr = alone ? NULL : wr->next) {
		uint32_t next = next_in_turn(rq, shared, at.head);

		if (usual &&
		    (unlikely(next == at.head) || !is_one_segment(wr->sg_list, wr->num_sge)))
			return post_rest(rq, wr, bad_wr, at);
		if (shared && unlikely(next == at.head))
			next = rq_find_vacant(rq, at.head);
		if (usual || is_one_segment(wr->sg_list, wr->num_sge))
			refusal = append(rq, ring, shared, manner, wr, 1, &at, next);
		else
			refusal = append(rq, ring, shared, manner, wr, wr->num_sge, &at, next);
		if (unlikely(refusal))
			break;
	}
	if (!alone || likely(!refusal))
		rq_publish(rq, shared, at.head, at.posted);
	if (unlikely(refusal))
		return end_refused(rq, wr, bad_wr, refusal);
	lock_release(&rq->lock);
	return 0;
}

#define POST(name, shared, manner, post_rest)                                     \
	static OUT_OF_LINE int name(struct rq *rq, recv_wr *wr, recv_wr **bad_wr, \
				    struct progress at)                           \
	{                                                                         \
		assume(wr || (manner) == ANYHOW);                                 \
		return post_run(rq, shared, manner, wr, bad_wr, at, post_rest);   \
	}
POST(post_any, false, ANYHOW, NULL)
POST(post_list, false, ALONE_WITH_LIST, NULL)
POST(post_chain, false, IN_A_CHAIN, post_any)
POST(post_any_shared, true, ANYHOW, NULL)
POST(post_list_shared, true, ALONE_WITH_LIST, NULL)
POST(post_chain_shared, true, IN_A_CHAIN, post_any_shared)

INLINE int post_locked(struct rq *rq, bool shared, recv_wr *wr, recv_wr **bad_wr)
{
	struct progress at = { rq->head, shared ? rq->posted : 0 };

	if (unlikely(!wr || (!shared && rq->ring.signatures)))
		return (shared ? post_any_shared : post_any)(rq, wr, bad_wr, at);
	if (unlikely(wr->next))
		return (shared ? post_chain_shared : post_chain)(rq, wr, bad_wr, at);
	return post_run(rq, shared, ALONE, wr, bad_wr, at, shared ? post_list_shared : post_list);
}

static OUT_OF_LINE int post_unbiased(struct rq *rq, recv_wr *wr, recv_wr **bad_wr)
{
	lock_acquire_unbiased(&rq->lock, FOR_THIS_CALL);
	return is_shared(rq->ring.kind) ? post_locked(rq, true, wr, bad_wr)
					: post_locked(rq, false, wr, bad_wr);
}

INLINE int post(struct rq *rq, bool shared, recv_wr *wr, recv_wr **bad_wr)
{
	/* Saves the register that would hold the address of the QP or the SRQ. */
	settle(rq);
	if (unlikely(!lock_try_as_owner(&rq->lock, FOR_THIS_CALL)))
		return post_unbiased(rq, wr, bad_wr);
	return post_locked(rq, shared, wr, bad_wr);
}

int WITH_ISA(post_recv)(struct ibv_qp *qp, recv_wr *wr, recv_wr **bad_wr)
{
	return post(rq_before(qp), false, wr, bad_wr);
}

int WITH_ISA(post_wq_recv)(struct ibv_wq *wq, recv_wr *wr, recv_wr **bad_wr)
{
	return post(rq_before(wq), false, wr, bad_wr);
}

int WITH_ISA(post_srq_recv)(struct ibv_srq *srq, recv_wr *wr, recv_wr **bad_wr)
{
	return post(rq_before(srq), true, wr, bad_wr);
}
