/* Uses every slot of a new QP, so that whatever memory it touches lazily becomes resident. */
#pragma once

#include "testbed.h"

/* For an RC QP with one SGE each way, whose one CQ is empty and holds 128 completions. */
void wear_in(const struct testbed *testbed, struct ibv_qp *qp, int depth);
