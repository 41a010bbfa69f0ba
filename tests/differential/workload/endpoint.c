/* Creates, connects and destroys the queues of an endpoint. */
#include "endpoint.h"

#include "frames.h"
#include "objects.h"
#include "random.h"
#include "support/connect.h"
#include "transcript.h"

static const struct transport transports[] = {
	{ .name = "rc", IBV_QPT_RC, RECEIVER_QP },
	{ .name = "uc", IBV_QPT_UC, RECEIVER_QP },
	{ .name = "ud", IBV_QPT_UD, RECEIVER_QP },
	{ "rc-windows", IBV_QPT_RC, RECEIVER_QP, .uses_windows = true },
	{ "uc-windows", IBV_QPT_UC, RECEIVER_QP, .uses_windows = true },
	{ "uc-thread-domain", IBV_QPT_UC, RECEIVER_QP, .in_thread_domain = true },
	{ .name = "rc-srq", IBV_QPT_RC, RECEIVER_SRQ },
	{ .name = "ud-srq", IBV_QPT_UD, RECEIVER_SRQ },
	{ "xrc", IBV_QPT_XRC_SEND, RECEIVER_XRC_SRQ, .uses_windows = true },
	{ .name = "raw", IBV_QPT_RAW_PACKET, RECEIVER_QP },
	{ .name = "raw-wq", IBV_QPT_RAW_PACKET, RECEIVER_WQ },
};

const struct transport *transport_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(transports); i++)
		if (!strcmp(name, transports[i].name))
			return &transports[i];
	errx(EXIT_FAILURE, "there is no transport named '%s'", name);
}

/*
 * A QP that signals every request gets short reads back inside the CQE, and stock takes those from
 * the wrong place in a 128-byte CQE. There it is no oracle.
 */
static bool may_signal_all(const struct endpoint *end)
{
	const char *cqe_size = getenv("MLX5_CQE_SIZE");

	return end->transport->type != IBV_QPT_RC || !cqe_size || strcmp(cqe_size, "128") != 0;
}

static void create_qp(struct endpoint *end)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = end->transport->receiver == RECEIVER_SRQ ? end->srq : NULL,
		.cap = { .max_send_wr = random_between(1, end->most_depth),
			 .max_send_sge = 1 + random_size(MOST_SGES - 1),
			 .max_inline_data = random_size(MOST_INLINE) },
		.qp_type = end->transport->type,
		.sq_sig_all = one_in(3) && may_signal_all(end),
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = end->parent_domain ?: end->host->adapter.pd,
	};

	if (end->transport->receiver == RECEIVER_QP) {
		attr.cap.max_recv_wr = end->cap.max_recv_wr;
		attr.cap.max_recv_sge = end->cap.max_recv_sge;
	}
	if (attr.qp_type == IBV_QPT_RAW_PACKET) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
		attr.max_tso_header = LONGEST_FRAME_HEADER;
	}
	end->has_builders = !one_in(4);
	if (end->has_builders) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = send_ops_of(attr.qp_type);
	}

	end->qp = MUST_GET(ibv_create_qp_ex(end->host->adapter.context, &attr));
	NOTE_BYTES(attr.cap);
	if (end->transport->receiver != RECEIVER_QP) {
		attr.cap.max_recv_wr = end->cap.max_recv_wr;
		attr.cap.max_recv_sge = end->cap.max_recv_sge;
	}
	end->cap = attr.cap;
	end->signals_all = attr.sq_sig_all;
}

static void create_srq(struct endpoint *end)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = end->cap.max_recv_wr, .max_sge = end->cap.max_recv_sge },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = end->host->adapter.pd,
	};

	if (end->xrcd) {
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
		attr.srq_type = IBV_SRQT_XRC;
		attr.xrcd = end->xrcd;
		attr.cq = end->recv_cq;
	}
	end->srq = MUST_GET(ibv_create_srq_ex(end->host->adapter.context, &attr));
	NOTE_BYTES(attr.attr);
	end->cap.max_recv_wr = attr.attr.max_wr;
}

static void create_xrc_target(struct endpoint *end)
{
	end->xrcd = open_private_xrcd(end->host);
	create_srq(end);
	MUST(ibv_get_srq_num(end->srq, &end->srq_number));
	end->receiving_qp = create_xrc_target_qp(end->xrcd);
}

static void create_wq_target(struct endpoint *end)
{
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = end->cap.max_recv_wr,
		.max_sge = end->cap.max_recv_sge,
		.pd = end->host->adapter.pd,
		.cq = end->recv_cq,
	};

	end->wq = MUST_GET(ibv_create_wq(end->host->adapter.context, &attr));
	MUST(move_wq(end->wq, IBV_WQS_RDY));
	end->wq_table = create_wq_table(&end->wq, 0);
	end->receiving_qp = MUST_GET(create_rss_qp(end->host, end->wq_table,
						   IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4));
}

static void create_domains(struct endpoint *end)
{
	struct ibv_context *context = end->host->adapter.context;
	struct ibv_parent_domain_init_attr attr = {
		.pd = end->host->adapter.pd,
		.td = MUST_GET(ibv_alloc_td(context, &(struct ibv_td_init_attr){ 0 })),
	};

	end->thread_domain = attr.td;
	end->parent_domain = MUST_GET(ibv_alloc_parent_domain(context, &attr));
}

void endpoint_create(struct endpoint *end)
{
	end->cap.max_recv_wr = random_between(1, end->most_depth);
	end->cap.max_recv_sge = 1 + random_size(MOST_SGES - 1);

	if (end->transport->receiver == RECEIVER_SRQ)
		create_srq(end);
	else if (end->transport->receiver == RECEIVER_XRC_SRQ)
		create_xrc_target(end);
	else if (end->transport->receiver == RECEIVER_WQ)
		create_wq_target(end);

	if (end->transport->in_thread_domain)
		create_domains(end);
	create_qp(end);
	if (!end->receiving_qp)
		end->receiving_qp = end->qp;
}

void endpoint_destroy(struct endpoint *end)
{
	if (end->receiving_qp != end->qp)
		MUST(ibv_destroy_qp(end->receiving_qp));
	MUST(ibv_destroy_qp(end->qp));
	if (end->thread_domain) {
		MUST(ibv_dealloc_pd(end->parent_domain));
		MUST(ibv_dealloc_td(end->thread_domain));
	}
	if (end->srq)
		MUST(ibv_destroy_srq(end->srq));
	if (end->xrcd)
		MUST(ibv_close_xrcd(end->xrcd));
	if (end->wq) {
		MUST(ibv_destroy_rwq_ind_table(end->wq_table));
		MUST(ibv_destroy_wq(end->wq));
	}
}

static void connect_end(struct endpoint *end, const struct ibv_ah_attr *route)
{
	struct ibv_pd *pd = end->host->adapter.pd;
	struct ibv_qp_attr attr = connection_attr(&end->host->adapter, &end->peer->host->adapter,
						  end->peer->receiving_qp->qp_num);

	attr.ah_attr = *route;
	qp_advance(end->qp, &attr, IBV_QPS_RTS);
	if (end->xrcd) {
		attr.dest_qp_num = end->peer->qp->qp_num;
		qp_advance(end->receiving_qp, &attr, IBV_QPS_RTR);
	}

	if (end->transport->type == IBV_QPT_UD)
		end->ah = MUST_GET(ibv_create_ah(pd, &attr.ah_attr));
	if (end->transport->type == IBV_QPT_RAW_PACKET)
		end->flow = steer_frames(end->receiving_qp, end->id);
	if (end->transport->uses_windows)
		end->window = MUST_GET(ibv_alloc_mw(pd, one_in(3) ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2));
	end->progress = (struct progress){ 0 };
}

void link_connect(struct endpoint *end)
{
	struct adapter *near = &end->host->adapter, *far = &end->peer->host->adapter;
	struct ibv_ah_attr route = random_route(end->host, end->peer->host);

	connect_end(end, &route);
	route.dlid = adapter_route(far, near).dlid;
	route.grh.dgid = near->gid;
	connect_end(end->peer, &route);
}

static void disconnect_end(struct endpoint *end)
{
	if (end->flow)
		MUST(ibv_destroy_flow(end->flow));
	if (end->ah)
		MUST(ibv_destroy_ah(end->ah));
	if (end->window)
		MUST(ibv_dealloc_mw(end->window));
}

void link_disconnect(struct endpoint *end)
{
	disconnect_end(end);
	disconnect_end(end->peer);
}
