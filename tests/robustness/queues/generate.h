/* Makes up plans and requests. Most are ordinary; the rest sit on a limit or break a rule. */
#pragma once

#include "choices.h"
#include "cqes.h"

enum {
	LONGEST_CHAIN = 6,
};

struct send_chain {
	struct ibv_send_wr wrs[LONGEST_CHAIN];
	struct ibv_sge sges[LONGEST_CHAIN][MOST_SGES];
};

struct receive_chain {
	struct ibv_recv_wr wrs[LONGEST_CHAIN];
	struct ibv_sge sges[LONGEST_CHAIN][MOST_SGES];
};

/* Its counters start a little below `wrap`, which stands for 2^32 if it is zero. */
struct rig_plan generate_rig(struct choices *choices, uint32_t wrap);
struct qp_plan generate_qp(struct choices *choices);
struct cqe_plan generate_cqe(struct choices *choices, const struct rig_qp *qp);
void generate_sends(struct choices *choices, struct rig *rig, const struct sender *sender,
		    enum post_api api, struct send_chain *chain);
void generate_receives(struct choices *choices, struct rig *rig, const struct receiver *receiver,
		       struct receive_chain *chain);
