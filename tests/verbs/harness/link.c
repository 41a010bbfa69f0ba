/* Builds and connects a link, and drives its ends through the variant's interfaces. */
#include "harness/link.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

enum {
	DEFAULT_DEPTH = 64,
	DEFAULT_SGES = 4,
	DEFAULT_INLINE = 64,
	DEFAULT_BUFFER_SIZE = 128 * 1024,
};

struct ibv_qp_init_attr_ex qp_attr_on(const struct adapter *adapter, struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = variant_qp_type(),
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = adapter->pd,
	};
}

struct adapter *own_adapter(struct ibv_context *context, const struct adapter *like)
{
	struct adapter *adapter = OWN_ARRAY(struct adapter, 1);

	assert_int_equal(provider_of(context), provider_of(like->context));
	*adapter = *like;
	adapter->context = context;
	adapter->pd = OWN(ibv_alloc_pd(context));
	return adapter;
}

struct ibv_context *own_imported_context(const struct adapter *adapter)
{
	return OWN(ibv_import_device(fcntl(adapter->context->cmd_fd, F_DUPFD_CLOEXEC, 0)));
}

struct ibv_cq *own_cq(const struct adapter *adapter, int entries)
{
	return OWN(cq_create(adapter->context, variant_poll_api(), entries, NULL));
}

struct ibv_cq *own_notifying_cq(const struct adapter *adapter, int entries)
{
	struct ibv_comp_channel *channel = OWN(ibv_create_comp_channel(adapter->context));

	return OWN(cq_create(adapter->context, variant_poll_api(), entries, channel));
}

struct ibv_mr *own_null_mr(struct ibv_pd *pd)
{
	struct ibv_mr *mr = ibv_alloc_null_mr(pd);

	require(mr || errno != EOPNOTSUPP, "a null memory region");
	return OWN(mr);
}

struct ibv_xrcd *own_xrcd(const struct adapter *adapter)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	require(adapter->device_attr.orig_attr.device_cap_flags & IBV_DEVICE_XRC, "XRC");
	return OWN(ibv_open_xrcd(adapter->context, &attr));
}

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

void expect_send_refused(struct end *end, struct ibv_send_wr *chain, int error)
{
	struct ibv_send_wr *unposted = NULL;

	assert_int_equal(try_send(end, chain, &unposted), error);
	assert_ptr_equal(unposted, chain);
}

void expect_receive_refused(struct end *end, struct ibv_recv_wr *chain, int error)
{
	struct ibv_recv_wr *unposted = NULL;

	assert_int_equal(try_receive(end, chain, &unposted), error);
	assert_ptr_equal(unposted, chain);
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	cq_wait(cq, variant_poll_api(), 1, &wc);
	return wc;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	assert_string_equal(ibv_wc_status_str(wc.status), ibv_wc_status_str(status));
	assert_int_equal(wc.wr_id, wr_id);
	return wc;
}

void expect_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	if (cq_poll(cq, variant_poll_api(), 1, &wc))
		fail_msg("a stray completion: wr_id %#" PRIx64 ", %s", wc.wr_id,
			 ibv_wc_status_str(wc.status));
}

void start_poll(struct ibv_cq_ex *cq)
{
	unsigned int rounds = 0;
	int error;

	while ((error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 })) == ENOENT)
		wait_for_adapter(&rounds);
	assert_int_equal(error, 0);
}

struct ibv_qp_attr query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_CAP | IBV_QP_AV, &init_attr));
	return attr;
}

void expect_async_event(const struct adapter *adapter, enum ibv_event_type type, void *object)
{
	struct ibv_async_event event;

	/* Port events, such as the subnet manager causes, may come at any time. */
	do {
		MUST(ibv_get_async_event(adapter->context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != type && event.element.qp != object);
	assert_string_equal(ibv_event_type_str(event.event_type), ibv_event_type_str(type));
	assert_ptr_equal(event.element.qp, object);
}

void expect_cq_event(struct ibv_cq *cq)
{
	struct ibv_cq *woken;
	void *context;

	MUST(ibv_get_cq_event(cq->channel, &woken, &context));
	ibv_ack_cq_events(woken, 1);
	assert_ptr_equal(woken, cq);
	assert_ptr_equal(context, cq->cq_context);
}

bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}

uint32_t mtu_bytes(const struct adapter *adapter)
{
	return 256U << (adapter->port_attr.active_mtu - IBV_MTU_256);
}
