/* The entry points of sending, which a QP picks when it is created. */
#pragma once

#include "mlx/provider/base/isa.h"
#include "mlx/provider/send/sq.h"

typedef void offer_sending_function(struct ibv_qp_ex *qp);

/* Sets sq->post, which is ibv_post_send. */
offer_sending_function FOR_EACH_ISA(offer_post_send);
/* Installs the ibv_wr_* calls. */
offer_sending_function FOR_EACH_ISA(offer_builders);
