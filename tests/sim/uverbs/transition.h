/* Which changes of a QP's state the kernel allows, and with which attributes. */
#ifndef SIM_UVERBS_TRANSITION_H
#define SIM_UVERBS_TRANSITION_H

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdbool.h>

bool transition_is_allowed(enum ib_uverbs_qp_type type, enum ibv_qp_state from,
			   enum ibv_qp_state to, uint32_t mask);

#endif
