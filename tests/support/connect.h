/* Takes a QP of any type from RESET to RTS, with the attributes that its type needs at each step.
 */
#pragma once

#include "support/adapter.h"

enum {
	DEFAULT_QKEY = 0x11223344,
	RNR_RETRY_FOREVER = 7,
	REMOTE_ACCESS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
};

/* Patient defaults for a QP on `from` whose peer is on `to`. Change any field before using them. */
struct ibv_qp_attr connection_attr(const struct adapter *from, const struct adapter *to,
				   uint32_t peer_qp_num);

/* The attributes that a step to INIT, RTR or RTS takes. */
int mask_to_reach(enum ibv_qp_type type, enum ibv_qp_state state);

/* Steps from the state that the QP is in, through INIT and RTR, as far as `state`. */
void qp_advance(struct ibv_qp *qp, const struct ibv_qp_attr *attr, enum ibv_qp_state state);

/* For the moves that take no attribute: to RESET, to ERR, to SQD and back from it. */
void qp_move(struct ibv_qp *qp, enum ibv_qp_state state);

/* Brings two QPs to RTS, each the other's peer. */
void qp_connect(struct ibv_qp *a, const struct adapter *a_adapter, struct ibv_qp *b,
		const struct adapter *b_adapter);

/* The send_ops_flags of every ibv_wr_* builder that suits an RC, UC, UD, XRC or raw packet QP. */
uint64_t send_ops_of(enum ibv_qp_type type);
