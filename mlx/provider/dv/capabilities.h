/* The capabilities that other direct verbs check their requests against. */
#pragma once

#include "mlx/provider/dv/direct.h"

/* Of one mlx5dv_wr_memcpy. Zero if the adapter cannot copy. */
uint64_t longest_copy(struct ibv_context *context);
struct dv_out_of_order_depths out_of_order_depths(struct ibv_context *context);
