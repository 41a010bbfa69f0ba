/* The QP state machine as a table: which attributes each type takes at each step. */
#include "support/connect.h"

#include "support/must.h"

enum {
	FIRST_PSN = 0xfffff0, /* wraps early */
	ACK_TIMEOUT_67_MS = 14,
	RNR_DELAY_10_US = 1,
	MOST_RETRIES = 7,
	READS_IN_FLIGHT = 4,

	PORT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	RIGHTS = PORT | IBV_QP_ACCESS_FLAGS,
	PATH = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	RESPONDER = PATH | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	REQUESTER = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		    IBV_QP_MAX_QP_RD_ATOMIC,

	SEND_OPS = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	CONNECTED_OPS = SEND_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
			IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_LOCAL_INV |
			IBV_QP_EX_WITH_BIND_MW,
	RELIABLE_OPS = CONNECTED_OPS | IBV_QP_EX_WITH_RDMA_READ |
		       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
};

static const struct {
	int mask_to_reach[IBV_QPS_RTS + 1];
	uint64_t send_ops;
} types[] = {
	[IBV_QPT_RC] = { { 0, RIGHTS, RESPONDER, REQUESTER }, RELIABLE_OPS },
	[IBV_QPT_UC] = { { 0, RIGHTS, PATH, IBV_QP_SQ_PSN }, CONNECTED_OPS },
	[IBV_QPT_UD] = { { 0, PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN }, SEND_OPS },
	[IBV_QPT_RAW_PACKET] = { { 0, IBV_QP_PORT, 0, 0 },
				 IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_TSO },
	[IBV_QPT_XRC_SEND] = { { 0, RIGHTS, PATH, REQUESTER }, RELIABLE_OPS },
	[IBV_QPT_XRC_RECV] = { { 0, RIGHTS, RESPONDER, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT }, 0 },
};

struct ibv_qp_attr connection_attr(const struct adapter *from, const struct adapter *to,
				   uint32_t peer_qp_num)
{
	return (struct ibv_qp_attr){
		.port_num = from->port,
		.qp_access_flags = REMOTE_ACCESS,
		.qkey = DEFAULT_QKEY,
		.ah_attr = adapter_route(from, to),
		.path_mtu = from->port_attr.active_mtu,
		.dest_qp_num = peer_qp_num,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_dest_rd_atomic = READS_IN_FLIGHT,
		.max_rd_atomic = READS_IN_FLIGHT,
		.min_rnr_timer = RNR_DELAY_10_US,
		.timeout = ACK_TIMEOUT_67_MS,
		.retry_cnt = MOST_RETRIES,
		.rnr_retry = RNR_RETRY_FOREVER,
	};
}

int mask_to_reach(enum ibv_qp_type type, enum ibv_qp_state state)
{
	return IBV_QP_STATE | types[type].mask_to_reach[state];
}

void qp_advance(struct ibv_qp *qp, const struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	struct ibv_qp_attr step = *attr;

	for (step.qp_state = qp->state + 1; step.qp_state <= state; step.qp_state++)
		MUST(ibv_modify_qp(qp, &step, mask_to_reach(qp->qp_type, step.qp_state)));
}

void qp_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	MUST(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
}

void qp_connect(struct ibv_qp *a, const struct adapter *a_adapter, struct ibv_qp *b,
		const struct adapter *b_adapter)
{
	struct ibv_qp_attr a_to_b = connection_attr(a_adapter, b_adapter, b->qp_num);
	struct ibv_qp_attr b_to_a = connection_attr(b_adapter, a_adapter, a->qp_num);

	qp_advance(a, &a_to_b, IBV_QPS_RTS);
	qp_advance(b, &b_to_a, IBV_QPS_RTS);
}

uint64_t send_ops_of(enum ibv_qp_type type)
{
	return types[type].send_ops;
}
