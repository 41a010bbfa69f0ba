#include "head_start.h"

#include "mlx/provider/completion/cq.h"
#include "mlx/provider/receive/srq.h"
#include "mlx/provider/verbs/qp.h"

void head_start_cq(struct ibv_cq *cq, uint32_t count)
{
	struct cq *queue = cq_of(cq);

	cq_clear_ring(queue, queue->ring, count);
	cq_use_ring(queue, queue->ring, count);
}

void head_start_srq(struct ibv_srq *srq, uint32_t count)
{
	struct rq *queue = &srq_of(srq)->rq;

	queue->posted = count;
	rq_publish(queue, true, queue->head, queue->posted);
}

void head_start_sends(struct ibv_qp *qp, uint32_t count)
{
	struct sq *queue = sq_of(qp);

	queue->head.cursor += count;
	queue->limit += count;
	*queue->dbrec = htobe32(count & UINT16_MAX);
}

void head_start_receives(struct ibv_qp *qp, uint32_t count)
{
	struct rq *queue = &qp_of(qp)->rq;

	queue->head += count;
	queue->limit += count;
	queue->oldest_unpolled += count;
	queue->polled += count;
	rq_publish(queue, false, queue->head, queue->posted);
}
