/* The entry points of polling. */
#pragma once

#include <infiniband/verbs.h>

#include "mlx/provider/base/isa.h"

typedef int poll_cq_function(struct ibv_cq *cq, int most, struct ibv_wc *wc);
typedef void offer_polling_function(struct ibv_cq_ex *cq);

poll_cq_function FOR_EACH_ISA(poll_cq);
/* Installs ibv_start_poll, ibv_next_poll and ibv_end_poll. */
offer_polling_function FOR_EACH_ISA(offer_polling);
