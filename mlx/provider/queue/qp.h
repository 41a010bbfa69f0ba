/* A queue pair, and the work queue that is only its receiving half. */
#pragma once

#include "kernel-abi/objects.h"
#include "mlx/provider/hw/dma_buffer.h"
#include "mlx/provider/queue/rq.h"
#include "mlx/provider/queue/sq.h"

/* One allocation holds this, then the send queue's records, then the receive queue's wr_ids. */
struct qp {
	union verbs_qp verbs;

	/* For the control verbs. A QP that is only a handle to the kernel's has none of these. */
	struct dma_buffer rings, send_ring, record;
	struct domain *domain;
	struct doorbell *own_doorbell;
	uint32_t user_index;
	bool has_queues, hashes_packets, is_dc_target;
	bool out_of_order, needs_copy_engine; /* both are asked of the adapter at INIT */
	uint32_t ece_to_set, ece_agreed;
	/* A queue of frames receives as soon as its record says so, and so counts here until RTR.
	 */
	__be32 unheard_record;
	/* The adapter's objects behind a raw packet or RSS QP. */
	struct {
		uint32_t tirn, tisn, rqn, sqn;
		uint64_t tir_address;
	} parts;
	struct extension *_Atomic extension;

	struct rq rq;
	struct sq sq; /* last, for its records */
};

struct wq {
	struct ibv_wq ibv;
	struct dma_buffer ring, record;
	struct domain *domain;
	uint32_t user_index;
	struct rq rq;
	uint64_t wr_ids[];
};

INLINE struct qp *qp_of(struct ibv_qp *qp)
{
	return container_of(qp, struct qp, verbs.ibv);
}

INLINE struct sq *sq_of(struct ibv_qp *qp)
{
	return &qp_of(qp)->sq;
}

INLINE struct sq *sq_of_ex(struct ibv_qp_ex *qp)
{
	return sq_of(&qp->qp_base);
}

INLINE struct wq *wq_of(struct ibv_wq *wq)
{
	return container_of(wq, struct wq, ibv);
}
