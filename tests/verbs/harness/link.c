/* Builds and connects a link, and drives its ends through the variant's interfaces. */
#include "harness/link.h"

enum {
	DEFAULT_DEPTH = 64,
	DEFAULT_SGES = 4,
	DEFAULT_INLINE = 64,
	DEFAULT_BUFFER_SIZE = 128 * 1024,
};

static void apply_defaults(struct link_spec *spec)
{
	spec->cap.max_send_wr = spec->cap.max_send_wr ?: DEFAULT_DEPTH;
	spec->cap.max_recv_wr = spec->cap.max_recv_wr ?: DEFAULT_DEPTH;
	spec->cap.max_send_sge = spec->cap.max_send_sge ?: DEFAULT_SGES;
	spec->cap.max_recv_sge = spec->cap.max_recv_sge ?: DEFAULT_SGES;
	spec->cap.max_inline_data = spec->cap.max_inline_data ?: DEFAULT_INLINE;
	spec->send_ops = spec->send_ops ?: send_ops_of(variant_qp_type());
	spec->buffer_size = spec->buffer_size ?: DEFAULT_BUFFER_SIZE;
	spec->from.adapter = spec->from.adapter ?: &near;
	spec->to.adapter = spec->to.adapter ?: &far;
}

static void furnish(struct end *end, const struct end_spec *given, const struct link_spec *spec)
{
	/* Rounding can double the depth of each queue. */
	int entries = 2 * (spec->cap.max_send_wr + spec->cap.max_recv_wr);

	end->adapter = given->adapter;
	end->pd = given->pd ?: end->adapter->pd;
	end->cq = given->cq ?: own_cq(end->adapter, entries);
	end->srq = given->srq;
	end->xrcd = given->xrcd;
	end->cap = spec->cap;
	end->buffer = OWN(buffer_create(end->pd, spec->buffer_size, FULL_ACCESS));
}

void end_create_srq(struct end *end)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = end->cap.max_recv_wr, .max_sge = end->cap.max_recv_sge },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = end->xrcd ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
		.pd = end->pd,
	};

	if (end->xrcd) {
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
		attr.xrcd = end->xrcd;
		attr.cq = end->cq;
	}
	end->srq = OWN(ibv_create_srq_ex(end->adapter->context, &attr));
	end->cap.max_recv_wr = attr.attr.max_wr;
	end->cap.max_recv_sge = attr.attr.max_sge;
}

static void create_xrc_target(struct end *end)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = end->xrcd,
	};

	end->qp = OWN(ibv_create_qp_ex(end->adapter->context, &attr));
}

static void create_qp(struct end *end, const struct link_spec *spec)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_on(end->adapter, end->cq);

	attr.pd = end->pd;
	attr.srq = end->srq;
	attr.cap = end->cap;
	attr.sq_sig_all = spec->signal_all;
	if (end->srq || attr.qp_type == IBV_QPT_XRC_SEND)
		attr.cap.max_recv_wr = attr.cap.max_recv_sge = 0;
	if (variant_post_api() == POST_WR) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = spec->send_ops;
	}
	end->qp = ibv_create_qp_ex(end->adapter->context, &attr);
	require(end->qp || errno != EPERM, "the capability CAP_NET_RAW");
	OWN(end->qp);
	if (end->srq) {
		attr.cap.max_recv_wr = end->cap.max_recv_wr;
		attr.cap.max_recv_sge = end->cap.max_recv_sge;
	}
	end->cap = attr.cap;
}

struct link *link_create(struct link_spec spec)
{
	struct link *link = OWN_ARRAY(struct link, 1);
	struct end *from = &link->from, *to = &link->to;

	apply_defaults(&spec);
	link->signal_all = spec.signal_all;
	furnish(from, &spec.from, &spec);
	furnish(to, &spec.to, &spec);

	if (variant_has(XRC) && !to->xrcd)
		to->xrcd = own_xrcd(to->adapter);
	if (variant_has(SHARED_RECEIVES) && !to->srq)
		end_create_srq(to);
	create_qp(from, &spec);
	if (to->xrcd)
		create_xrc_target(to);
	else
		create_qp(to, &spec);

	from->attr = connection_attr(from->adapter, to->adapter, to->qp->qp_num);
	to->attr = connection_attr(to->adapter, from->adapter, from->qp->qp_num);
	return link;
}

static void connect_end(struct end *end)
{
	qp_advance(end->qp, &end->attr, IBV_QPS_RTS);
	if (end->qp->qp_type == IBV_QPT_UD)
		end->ah = OWN(ibv_create_ah(end->pd, &end->attr.ah_attr));
}

struct link *link_connect(struct link *link)
{
	connect_end(&link->to);
	connect_end(&link->from);
	return link;
}

void link_replace_qp(struct link *link, struct end *end, struct ibv_qp *qp)
{
	struct end *peer = end == &link->from ? &link->to : &link->from;

	release(end->qp);
	end->qp = qp;
	peer->attr.dest_qp_num = qp->qp_num;
}

void link_restart(struct link *link)
{
	qp_move(link->from.qp, IBV_QPS_RESET);
	qp_move(link->to.qp, IBV_QPS_RESET);
	link_connect(link);
}

static struct end with_own_buffer(struct end end)
{
	end.buffer = OWN(buffer_create(end.pd, end.buffer->size, FULL_ACCESS));
	end.buffer_used = 0;
	return end;
}

static struct link *link_between(const struct end *from, const struct end *to, bool signal_all)
{
	struct link *link = OWN_ARRAY(struct link, 1);

	*link = (struct link){ with_own_buffer(*from), with_own_buffer(*to), signal_all };
	return link;
}

struct link *link_share(const struct link *link)
{
	return link_between(&link->from, &link->to, link->signal_all);
}

struct link *link_reverse(const struct link *link)
{
	return link_between(&link->to, &link->from, link->signal_all);
}

void end_use_mr(struct end *end, struct ibv_mr *mr)
{
	struct buffer *alias = OWN_ARRAY(struct buffer, 1);

	*alias = (struct buffer){ end->buffer->bytes, end->buffer->size, mr };
	end->buffer = alias;
}

struct ibv_mr *end_register(const struct end *end, unsigned int access)
{
	return OWN(ibv_reg_mr(end->pd, end->buffer->bytes, end->buffer->size, access));
}

int try_send(struct end *end, struct ibv_send_wr *chain, struct ibv_send_wr **unposted)
{
	return post_requests(end->qp, variant_post_api(), chain, unposted);
}

int try_receive(struct end *end, struct ibv_recv_wr *chain, struct ibv_recv_wr **unposted)
{
	if (end->wq)
		return ibv_post_wq_recv(end->wq, chain, unposted);
	if (end->srq)
		return ibv_post_srq_recv(end->srq, chain, unposted);
	return ibv_post_recv(end->qp, chain, unposted);
}

void post_send(struct end *end, struct ibv_send_wr *chain)
{
	struct ibv_send_wr *unposted;

	MUST(try_send(end, chain, &unposted));
}

void post_receive(struct end *end, struct ibv_recv_wr *chain)
{
	struct ibv_recv_wr *unposted;

	MUST(try_receive(end, chain, &unposted));
}

/* A thread's first call on a queue takes another way through mlxv than its later ones. */
enum {
	REFUSALS = 2
};

void expect_send_refused(struct end *end, struct ibv_send_wr *chain, int error)
{
	for (int i = 0; i < REFUSALS; i++) {
		struct ibv_send_wr *unposted = NULL;

		assert_int_equal(try_send(end, chain, &unposted), error);
		assert_ptr_equal(unposted, chain);
	}
}

void expect_receive_refused(struct end *end, struct ibv_recv_wr *chain, int error)
{
	for (int i = 0; i < REFUSALS; i++) {
		struct ibv_recv_wr *unposted = NULL;

		assert_int_equal(try_receive(end, chain, &unposted), error);
		assert_ptr_equal(unposted, chain);
	}
}
