/* Which changes of a QP's state the kernel allows, and with which attributes. */
#ifndef SIM_UVERBS_TRANSITION_H
#define SIM_UVERBS_TRANSITION_H

#include "uverbs/objects.h"

bool transition_is_allowed(enum qp_kind type, enum ibv_qp_state from, enum ibv_qp_state to,
			   uint32_t mask);

#endif
