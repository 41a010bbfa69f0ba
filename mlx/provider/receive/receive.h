/* The entry points of receiving. */
#pragma once

#include <infiniband/verbs.h>

#include "mlx/provider/base/isa.h"

typedef int post_recv_function(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **);
typedef int post_wq_recv_function(struct ibv_wq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
typedef int post_srq_recv_function(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **);

post_recv_function FOR_EACH_ISA(post_recv);
post_wq_recv_function FOR_EACH_ISA(post_wq_recv);
post_srq_recv_function FOR_EACH_ISA(post_srq_recv);
