#include "mlx/provider/receive/refusal.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/hw/data_list.h"

static COLD int explain_unready(const struct rq *rq)
{
	if (!rq->ring.segments)
		return note_invalid(
			"QP %#x has no receive queue: it uses an SRQ, or its max_recv_wr is 0",
			rq->number);
	return note_invalid("%s %#x cannot take receives in the RESET state", rq->name, rq->number);
}

static COLD int explain_invalid(const struct rq *rq, enum receive_refusal refusal,
				const struct ibv_recv_wr *wr)
{
	if (refusal == RECEIVE_TOO_MANY_SGES)
		return note_invalid(
			"%s %#x: a receive's num_sge is %d; the queue's limit (max_recv_sge, max_sge) is %u",
			rq->name, rq->number, wr->num_sge, rq->ring.most_sges);
	if (refusal == RECEIVE_NULL_SGE_LIST)
		return note_invalid("%s %#x: a receive's num_sge is %d but sg_list is null",
				    rq->name, rq->number, wr->num_sge);
	return note_invalid("%s %#x: a receive's SGE has length %u; the limit is %u", rq->name,
			    rq->number, measure_data_list(wr->sg_list, wr->num_sge).too_long,
			    SEGMENT_MOST_BYTES);
}

int rq_explain(const struct rq *rq, enum receive_refusal refusal, const struct ibv_recv_wr *wr)
{
	/* Such a queue has no room, so it refuses everything for one reason or another. */
	if (!atomic_load_explicit(&rq->ready, memory_order_acquire))
		return explain_unready(rq);
	return refusal == RECEIVE_QUEUE_FULL ? ENOMEM : explain_invalid(rq, refusal, wr);
}
