/* A row's CQ, and a view of its ring for the benchmark to watch or to play the adapter in. */
#pragma once

#include "testbed.h"

#include <infiniband/mlx5dv.h>

struct cq {
	struct ibv_cq_ex *verbs; /* in a classic row, a plain CQ */
	struct mlx5dv_cq ring;	 /* only in the rows that need it */
	_Atomic uint32_t due;	 /* the position that follows the last CQE of every plan so far */
};

struct cq *cq_open(const struct testbed *testbed, const struct row *row, int depth);
void cq_close(struct cq *cq);

/* Positions count CQEs from the CQ's creation. */
struct mlx5_cqe64 *cq_entry(const struct cq *cq, uint32_t position);

/* Waits for an adapter to write what is due. It reads no CQE but the last. */
void cq_await_due(const struct cq *cq);

INLINE struct ibv_cq *cq_verbs(const struct cq *cq)
{
	return ibv_cq_ex_to_cq(cq->verbs);
}
