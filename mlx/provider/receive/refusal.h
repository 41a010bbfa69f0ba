/* Why a receive queue turns a request away. */
#pragma once

#include <errno.h>

#include "mlx/provider/receive/rq.h"

enum receive_refusal {
	RECEIVE_ACCEPTED,
	RECEIVE_QUEUE_FULL,
	RECEIVE_TOO_MANY_SGES,
	RECEIVE_NULL_SGE_LIST,
	RECEIVE_SGE_TOO_LONG,
};

/* Notes the reason in words, and returns the errno value. */
COLD int rq_explain(const struct rq *rq, enum receive_refusal refusal,
		    const struct ibv_recv_wr *wr);

/* Programs post until a queue is full, which needs no words. */
INLINE int rq_errno(const struct rq *rq, enum receive_refusal refusal, const struct ibv_recv_wr *wr)
{
	return refusal == RECEIVE_QUEUE_FULL && rq_is_ready(rq) ? ENOMEM
								: rq_explain(rq, refusal, wr);
}
