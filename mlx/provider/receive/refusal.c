#include "mlx/provider/receive/refusal.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/hw/data_list.h"

int rq_explain(const struct rq *rq, enum receive_refusal refusal, const struct ibv_recv_wr *wr)
{
	/* These two queues have no room, so they refuse everything for one reason or another. */
	if (!rq->ring.segments)
		return note_invalid(
			"QP %#x has no receive queue: it uses an SRQ, or its max_recv_wr is 0",
			rq->number);
	if (!rq_is_ready(rq) || refusal == RECEIVE_QUEUE_FULL)
		return note_invalid("%s %#x cannot take receives in the RESET state", rq->name,
				    rq->number);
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
