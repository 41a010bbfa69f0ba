/*
 * Makes an empty queue look as if `count` entries had passed through it, since really passing
 * 2^32 would take minutes. No other test knows how the provider keeps its counters.
 */
#pragma once

#include <infiniband/verbs.h>

void head_start_cq(struct ibv_cq *cq, uint32_t count);
void head_start_srq(struct ibv_srq *srq, uint32_t count);
/* The QP must be ready for requests of the kind. */
void head_start_sends(struct ibv_qp *qp, uint32_t count);
void head_start_receives(struct ibv_qp *qp, uint32_t count);
