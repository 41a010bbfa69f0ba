/* Creating QPs at random sizes, taking them through their states, and their optional verbs. */
#include "objects.h"
#include "random.h"
#include "scenarios.h"
#include "support/connect.h"
#include "transcript.h"

enum {
	LARGEST_QUEUE = 2000,
	MOST_SEND_SGES = 16,
	MOST_RECEIVE_SGES = 30,
	LONGEST_INLINE = 256,
	LONGEST_TSO_HEADER = 128,
	PSN_MASK = 0xffffff,
	LARGEST_TIMER = 31,
	MOST_RETRIES = 7,
	FIRST_MULTICAST_LID = 0xc000,
	MELLANOX = 0x15b3,
	LARGEST_RATE_KBPS = 10000000,
};

static void note_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init = { 0 };
	struct ibv_qp_attr attr;

	memset(&attr, 0, sizeof(attr));
	MUST(ibv_query_qp(qp, &attr, random_subset(IBV_QP_DEST_QPN * 2 - 1), &init));
	NOTE_NUMBER(qp->state);
	NOTE_BYTES(attr);
	NOTE_BYTES(init.cap);
	NOTE_NUMBER(init.sq_sig_all);
}

static struct ibv_qp *create_random_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { random_size(LARGEST_QUEUE), random_size(LARGEST_QUEUE),
			 random_size(MOST_SEND_SGES), random_size(MOST_RECEIVE_SGES),
			 random_size(LONGEST_INLINE) },
		.qp_type = type,
		.sq_sig_all = one_in(2),
		.comp_mask = IBV_QP_INIT_ATTR_PD | random_subset(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS),
		.pd = pd,
		.send_ops_flags = random_subset(send_ops_of(type)),
	};
	struct ibv_qp *qp;

	if (type == IBV_QPT_XRC_SEND) {
		attr.cap.max_recv_wr = 0;
	} else if (type == IBV_QPT_UD && one_in(2)) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
		attr.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	} else if (type == IBV_QPT_RAW_PACKET) {
		attr.comp_mask |= random_subset(IBV_QP_INIT_ATTR_CREATE_FLAGS |
						IBV_QP_INIT_ATTR_MAX_TSO_HEADER);
		attr.create_flags =
			random_subset(IBV_QP_CREATE_SCATTER_FCS | IBV_QP_CREATE_CVLAN_STRIPPING);
		attr.max_tso_header = random_size(LONGEST_TSO_HEADER);
	}

	NOTE_BYTES(attr.cap);
	qp = NOTE_OBJECT(ibv_create_qp_ex(pd->context, &attr));
	if (qp)
		NOTE_BYTES(attr.cap);
	return qp;
}

static struct ibv_qp_attr random_connection(struct host hosts[HOSTS])
{
	struct ibv_qp_attr attr =
		connection_attr(&hosts[0].adapter, &hosts[1].adapter, random_subset(PSN_MASK));

	attr.ah_attr = random_route(&hosts[0], &hosts[1]);
	attr.qp_access_flags = random_subset(REMOTE_ACCESS);
	attr.qkey = random_subset(INT32_MAX);
	attr.path_mtu = random_between(IBV_MTU_256, attr.path_mtu);
	attr.rq_psn = random_subset(PSN_MASK);
	attr.sq_psn = random_subset(PSN_MASK);
	attr.min_rnr_timer = random_between(0, LARGEST_TIMER);
	attr.timeout = random_between(0, LARGEST_TIMER);
	attr.retry_cnt = random_between(0, MOST_RETRIES);
	attr.rnr_retry = random_between(0, MOST_RETRIES);
	return attr;
}

/* Some of the moves are illegal from the state that the QP is in. */
static void walk_states(struct ibv_qp *qp, struct host hosts[HOSTS])
{
	static const enum ibv_qp_state moves[] = { IBV_QPS_SQD, IBV_QPS_RTS, IBV_QPS_ERR,
						   IBV_QPS_RESET };
	struct ibv_qp_attr attr = random_connection(hosts);

	note_qp(qp);
	qp_advance(qp, &attr, one_in(3) ? random_between(IBV_QPS_INIT, IBV_QPS_RTR) : IBV_QPS_RTS);
	do {
		note_qp(qp);
		attr.qp_state = RANDOM_ELEMENT(moves);
		NOTE_STATUS(ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	} while (!one_in(3));
}

static void create_and_walk(struct host hosts[HOSTS], struct ibv_cq *cq, enum ibv_qp_type type)
{
	struct ibv_qp *qp = create_random_qp(hosts->adapter.pd, cq, type);

	if (!qp)
		return;
	walk_states(qp, hosts);
	MUST(ibv_destroy_qp(qp));
}

void exercise_qps(struct host hosts[HOSTS])
{
	struct ibv_cq *cq = create_small_cq(hosts);

	for (int round = 0; round < ROUNDS; round++) {
		struct ibv_ah_attr route = random_route(&hosts[0], &hosts[1]);

		create_and_walk(hosts, cq, IBV_QPT_RC);
		create_and_walk(hosts, cq, IBV_QPT_UC);
		create_and_walk(hosts, cq, IBV_QPT_UD);
		MUST(ibv_destroy_ah(MUST_GET(ibv_create_ah(hosts->adapter.pd, &route))));
	}
	MUST(ibv_destroy_cq(cq));
}

static void negotiate_options(struct host hosts[HOSTS], struct ibv_cq *cq)
{
	struct ibv_qp *qp = create_small_qp(hosts->adapter.pd, cq, IBV_QPT_RC);
	struct ibv_qp_attr attr = random_connection(hosts);
	struct ibv_ece ece;

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		MUST(ibv_query_ece(qp, &ece));
		NOTE_BYTES(ece);
		ece = (struct ibv_ece){ MELLANOX + one_in(8), random_u32(), 0 };
		if (one_in(2))
			NOTE_STATUS(ibv_set_ece(qp, &ece));
		qp_advance(qp, &attr, state);
		NOTE_STATUS(ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_WRITE, 0));
	}
	MUST(ibv_destroy_qp(qp));
}

static void limit_rate(struct host hosts[HOSTS], struct ibv_cq *cq, enum ibv_qp_type type)
{
	struct ibv_qp *qp = create_small_qp(hosts->adapter.pd, cq, type);
	struct ibv_qp_attr attr = random_connection(hosts);
	struct ibv_qp_rate_limit_attr limit = {
		.rate_limit = random_size(LARGEST_RATE_KBPS),
		.max_burst_sz = one_in(2) ? random_size(UINT16_MAX) : 0,
		.typical_pkt_sz = one_in(2) ? random_size(UINT16_MAX) : 0,
	};

	qp_advance(qp, &attr, IBV_QPS_RTS);
	NOTE_STATUS(ibv_modify_qp_rate_limit(qp, &limit));
	attr.rate_limit = random_size(LARGEST_RATE_KBPS);
	NOTE_STATUS(ibv_modify_qp(qp, &attr, IBV_QP_RATE_LIMIT));
	MUST(ibv_destroy_qp(qp));
}

static void join_group(struct host *host, struct ibv_cq *cq)
{
	struct ibv_qp *qp = create_small_qp(host->adapter.pd, cq, IBV_QPT_UD);
	uint16_t lid = FIRST_MULTICAST_LID + random_below(UINT8_MAX);
	union ibv_gid group;

	random_fill(&group, sizeof(group));
	group.raw[0] = UINT8_MAX;
	MUST(ibv_attach_mcast(qp, &group, lid));
	NOTE_STATUS(ibv_destroy_qp(qp));
	MUST(ibv_detach_mcast(qp, &group, lid));
	NOTE_STATUS(ibv_detach_mcast(qp, &group, lid));
	MUST(ibv_destroy_qp(qp));
}

void exercise_qp_options(struct host hosts[HOSTS])
{
	struct ibv_cq *cq = create_small_cq(hosts);
	bool is_ethernet = adapter_is_ethernet(&hosts->adapter);

	for (int round = 0; round < ROUNDS; round++) {
		create_and_walk(hosts, cq, IBV_QPT_XRC_SEND);
		if (is_ethernet)
			create_and_walk(hosts, cq, IBV_QPT_RAW_PACKET);
		negotiate_options(hosts, cq);
		limit_rate(hosts, cq, is_ethernet ? IBV_QPT_RAW_PACKET : IBV_QPT_RC);
		join_group(hosts, cq);
	}
	MUST(ibv_destroy_cq(cq));
}
