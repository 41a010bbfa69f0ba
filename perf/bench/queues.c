/* Creates and connects the queues that a row runs on. */
#include "queues.h"
#include "direct.h"
#include "lack.h"

#include "support/must.h"

#include <fcntl.h>

enum {
	DEPTH_AMONG_MANY = 16
};

static int queue_depth(const struct row *row, int in_flight)
{
	int share = (in_flight + row->queues - 1) / row->queues;

	if (row->depth)
		return row->depth;
	return MAX(share, row->queues < MANY_QPS ? USUAL_DEPTH : DEPTH_AMONG_MANY);
}

static struct ibv_pd *create_thread_domain(const struct testbed *testbed)
{
	struct ibv_td_init_attr no_options = { 0 };
	struct ibv_parent_domain_init_attr attr = {
		.pd = testbed->adapter.pd,
		.td = OFFERED(ibv_alloc_td(testbed->adapter.context, &no_options)),
	};

	return MUST_GET(ibv_alloc_parent_domain(testbed->adapter.context, &attr));
}

static struct ibv_xrcd *open_xrcd(const struct testbed *testbed)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	return OFFERED(ibv_open_xrcd(testbed->adapter.context, &attr));
}

static void create_srq(struct queues *queues, const struct row *row, int depth)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = depth, .max_sge = row_receive_sges(row) },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.pd = queues->pd,
	};

	if (queues->xrcd) {
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
		attr.srq_type = IBV_SRQT_XRC;
		attr.xrcd = queues->xrcd;
		attr.cq = cq_verbs(queues->cqs[RECEIVE_CQ]);
	} else if (row_has_tags(row)) {
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_TM | IBV_SRQ_INIT_ATTR_CQ;
		attr.srq_type = IBV_SRQT_TM;
		attr.tm_cap = (struct ibv_tm_cap){ .max_num_tags = depth, .max_ops = depth };
		attr.cq = cq_verbs(queues->cqs[RECEIVE_CQ]);
	}
	queues->srq = OFFERED(ibv_create_srq_ex(queues->pd->context, &attr));
	if (queues->xrcd)
		MUST(ibv_get_srq_num(queues->srq, &queues->srq_number));
}

static uint64_t send_ops(const struct row *row)
{
	switch (row->mix) {
	case SHUFFLED:
		return IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
		       IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
		       IBV_QP_EX_WITH_RDMA_READ;
	case BIND_AND_INVALIDATE:
		return IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV;
	case BIND_AND_SEND:
		return IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV;
	default:
		return 1U << row->opcode; /* the flags are numbered like the opcodes */
	}
}

static struct ibv_qp_init_attr_ex qp_attr(const struct queues *queues, const struct row *row,
					  int depth, struct cq *receive_cq)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = row->qp_type,
		.send_cq = cq_verbs(queues->cqs[queues_send_cq(queues)]),
		.cap = { .max_send_wr = depth,
			 .max_send_sge = MAX(row_send_sges(row), 1),
			 .max_inline_data = row_inline_bytes(row) },
		.sq_sig_all = row->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = queues->pd,
	};

	if (!queues->xrcd) {
		attr.recv_cq = cq_verbs(receive_cq);
		attr.srq = queues->srq;
	}
	if (!queues->srq) {
		attr.cap.max_recv_wr = depth;
		attr.cap.max_recv_sge = row_receive_sges(row);
	}
	/* Told its opcodes, a ring is as short as can be, and so also holds the most requests. */
	if (row_posts_extended(row) || row->threads > 1 || row->depth) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = send_ops(row);
	}
	if (row->opcode == IBV_WR_TSO) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
		attr.max_tso_header = TSO_HEADER_BYTES;
	}
	return attr;
}

static struct ibv_qp *create_xrc_target(const struct queues *queues)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = queues->xrcd,
	};

	return OFFERED(ibv_create_qp_ex(queues->pd->context, &attr));
}

static struct ibv_qp *open_qp(const struct queues *queues, const struct testbed *testbed,
			      struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = OFFERED(ibv_create_qp_ex(queues->pd->context, attr));
	struct ibv_qp *peer = queues->xrcd ? create_xrc_target(queues) : qp;

	testbed_connect(testbed, qp, peer);
	if (peer != qp)
		testbed_connect(testbed, peer, qp);
	return qp;
}

static void create_qps(struct queues *queues, const struct testbed *testbed, const struct row *row,
		       int depth)
{
	queues->qps = g_new(struct ibv_qp *, row->queues);
	for (int i = 0; i < row->queues; i++) {
		struct cq *cq = queues->cqs[queues_receive_cq(queues, i)];
		struct ibv_qp_init_attr_ex attr = qp_attr(queues, row, depth, cq);

		queues->qps[i] = row_is_direct(row)
					 ? direct_open_qp(&queues->direct, testbed, row, &attr)
					 : open_qp(queues, testbed, &attr);
	}
}

struct queues *queues_create(const struct testbed *testbed, const struct row *row, int in_flight)
{
	struct queues *queues = g_new0(struct queues, 1);
	struct ibv_ah_attr address = adapter_route(&testbed->adapter, &testbed->adapter);
	bool one_cq = row->workload == POLL_MIXED || row->workload == SERVE_RPCS;

	queues->pd =
		row->locking == THREAD_DOMAIN ? create_thread_domain(testbed) : testbed->adapter.pd;
	if (!one_cq)
		queues->cqs[SEND_CQ] = cq_open(testbed, row, in_flight);
	queues->cqs[RECEIVE_CQ] = cq_open(testbed, row, one_cq ? 2 * in_flight : in_flight);
	if (row->out_of_order)
		queues->cqs[LATE_CQ] = cq_open(testbed, row, in_flight);
	if (row->qp_type == IBV_QPT_XRC_SEND)
		queues->xrcd = open_xrcd(testbed);
	if (row->qp_type == IBV_QPT_UD)
		queues->ah = MUST_GET(ibv_create_ah(queues->pd, &address));
	if (row->mix == BIND_AND_INVALIDATE || row->mix == BIND_AND_SEND)
		queues->window = OFFERED(ibv_alloc_mw(queues->pd, IBV_MW_TYPE_2));
	if (row->srq)
		create_srq(queues, row, row->workload == REFILL_SRQ ? DEEPEST_SRQ : in_flight);
	create_qps(queues, testbed, row, queue_depth(row, in_flight));
	return queues;
}

enum cq_kind queues_send_cq(const struct queues *queues)
{
	return queues->cqs[SEND_CQ] ? SEND_CQ : RECEIVE_CQ;
}

enum cq_kind queues_receive_cq(const struct queues *queues, int qp_index)
{
	return queues->cqs[LATE_CQ] && qp_index % 2 ? LATE_CQ : RECEIVE_CQ;
}

void queues_destroy(struct queues *queues, const struct row *row)
{
	g_assert(row->qp_type == IBV_QPT_RC && !queues->srq && !queues->window);
	for (int i = 0; i < row->queues; i++)
		MUST(ibv_destroy_qp(queues->qps[i]));
	for (enum cq_kind kind = 0; kind < CQ_KINDS; kind++)
		g_clear_pointer(&queues->cqs[kind], cq_close);
	g_free(queues->qps);
	g_free(queues);
}
