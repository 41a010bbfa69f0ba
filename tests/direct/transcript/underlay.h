/* A UD QP with a source QPN, which sends IP over InfiniBand and which the model lacks. */
#pragma once

#include "support/adapter.h"

/* Prints the WQE of each shape of send. */
void show_underlay_sends(const struct adapter *adapter, struct ibv_cq *cq, struct ibv_ah *ah);
