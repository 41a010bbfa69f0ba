/* Creating and destroying queue pairs. */
#include "mlx/verbs/qp.h"

#include "mlx/queue/srq.h"
#include "mlx/verbs/domain.h"
#include "mlx/verbs/shape.h"

#define KNOWN_ATTRIBUTES                                                                           \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS |             \
	 IBV_QP_INIT_ATTR_MAX_TSO_HEADER | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH | \
	 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

/* Asks the adapter which options of enhanced connection establishment it has. */
#define ECE_VERSION_1 0x10000000
/* The adapter takes a ring's offset into its pages in this many steps. */
#define OFFSET_STEPS 64

struct plan {
	struct context *context;
	struct ibv_qp_init_attr_ex *attr;
	struct sq_shape send;
	struct rq_shape receive;
};

/* A QP with neither queue: what is posted to it is refused. */
static struct qp *new_qp(struct context *context, const struct sq_shape *send, size_t receives,
			 struct ibv_pd *pd)
{
	struct qp *qp =
		alloc_queue(sizeof(*qp) + round_up(send->blocks * sizeof(struct send_record), 8) +
			    receives * sizeof(uint64_t));

	if (!qp)
		return NULL;
	qp->domain = domain_hold(pd);
	sq_init(&qp->sq, &qp->verbs.ibv, send, is_single_threaded(context, qp->domain));
	qp->sq.post = context->path->post_send_for(send->transport);
	rq_init(&qp->rq, "QP", is_single_threaded(context, qp->domain));
	return qp;
}

static void free_qp(struct context *context, struct qp *qp)
{
	if (qp->has_queues)
		directory_remove(&context->directory, qp->user_index);
	if (qp->own_doorbell)
		uar_return_doorbell(&context->uars, qp->own_doorbell);
	dma_buffer_free(&qp->record);
	dma_buffer_free(&qp->rings);
	dma_buffer_free(&qp->send_ring);
	domain_drop(qp->domain);
	free(qp);
}

static struct ibv_qp *finish(struct context *context, struct qp *qp, int error)
{
	if (!error) {
		qp->rq.number = qp->verbs.ibv.qp_num;
		return &qp->verbs.ibv;
	}
	free_qp(context, qp);
	return null_with_errno(error);
}

static const char *huge_page_variable(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
		return "HUGE_RC";
	case IBV_QPT_UC:
		return "HUGE_UC";
	case IBV_QPT_UD:
		return "HUGE_UD";
	case IBV_QPT_RAW_PACKET:
		return "HUGE_RAW_ETH";
	default:
		return "HUGE_NA";
	}
}

static int alloc_rings(const struct plan *plan, struct qp *qp)
{
	const struct dma_source *source = memory_for(plan->context, qp->domain);
	struct ring_order order = {
		.size = receive_ring_size(&plan->receive),
		.alignment = page_size(),
		.resource = MLX5DV_RES_TYPE_QP,
		.pages =
			setting_pages("MLX_QP_ALLOC_TYPE", huge_page_variable(plan->attr->qp_type)),
	};
	int error;

	if (has_separate_rings(plan->send.transport)) {
		error = dma_buffer_for_ring(&qp->rings, source, &order);
		order.size = send_ring_size(&plan->send);
		return error ?: dma_buffer_for_ring(&qp->send_ring, source, &order);
	}
	/* The kernel may describe the rings as one page as large as both. */
	order.size += send_ring_size(&plan->send);
	order.alignment = larger(ceil_power_of_two(larger(order.size, page_size())) / OFFSET_STEPS,
				 1U << plan->receive.slot_shift);
	return dma_buffer_for_ring(&qp->rings, source, &order);
}

static int acquire(const struct plan *plan, struct qp *qp, struct doorbell **doorbell)
{
	struct context *context = plan->context;
	int error = alloc_rings(plan, qp)
			    ?: dma_buffer_for_record(&qp->record, memory_for(context, qp->domain));

	/* An XRC target's completions name the SRQ that took the message. */
	if (!error && plan->attr->qp_type != IBV_QPT_XRC_RECV) {
		error = directory_reserve(&context->directory, &qp->user_index);
		qp->has_queues = !error;
	}
	if (error)
		return error;
	if (qp->domain && qp->domain->threads) {
		*doorbell = qp->domain->threads->doorbell;
		return 0;
	}
	error = uar_doorbell_for_qp(&context->uars, &qp->own_doorbell);
	*doorbell = qp->own_doorbell;
	return error;
}

static int create_in_kernel(const struct plan *plan, struct qp *qp, const struct doorbell *doorbell)
{
	struct qp_reply reply = { 0 };
	struct qp_request request = {
		.driver = {
			.buf_addr = (uintptr_t)qp->rings.address,
			.sq_buf_addr = (uintptr_t)qp->send_ring.address,
			.db_addr = (uintptr_t)qp->record.address,
			.sq_wqe_count = plan->send.blocks,
			.rq_wqe_count = plan->receive.slots,
			.rq_wqe_shift = plan->receive.slot_shift,
			.flags = MLX5_QP_FLAG_UAR_PAGE_INDEX,
			.uidx = qp->user_index,
			.bfreg_index = doorbell->page_id,
		},
	};
	int error;

	if (setting_scatter_to_cqe())
		request.driver.flags |= MLX5_QP_FLAG_SCATTER_CQE;
	if (plan->send.signatures)
		request.driver.flags |= MLX5_QP_FLAG_SIGNATURE;
	if (has_feature(plan->context, MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_ECE))
		request.driver.ece_options = ECE_VERSION_1;
	error = ibv_cmd.create_qp_ex2(ibv_context_of(plan->context), &qp->verbs, plan->attr,
				      WITH_DRIVER(request), WITH_DRIVER(reply), NULL);
	qp->ece_agreed = reply.driver.ece_options;
	return explain_pinning(error, "a QP",
			       send_ring_size(&plan->send) + receive_ring_size(&plan->receive));
}

static void attach_queues(const struct plan *plan, struct qp *qp, struct doorbell *doorbell)
{
	bool separate = has_separate_rings(plan->send.transport);
	uint8_t *wr_ids =
		(uint8_t *)(qp + 1) + round_up(plan->send.blocks * sizeof(struct send_record), 8);
	struct rq *receiver = plan->attr->srq ? &srq_of(plan->attr->srq)->rq : NULL;
	__be32 *records = qp->record.address;

	if (plan->send.blocks)
		sq_attach(&qp->sq, &plan->send,
			  separate ? qp->send_ring.address
				   : (uint8_t *)qp->rings.address +
					     receive_ring_size(&plan->receive),
			  &records[MLX5_SND_DBR], doorbell);
	if (plan->receive.slots) {
		receiver = &qp->rq;
		rq_attach(receiver, &plan->receive, qp->rings.address, (void *)wr_ids,
			  separate ? &qp->unheard_record : &records[MLX5_RCV_DBR]);
	}
	directory_enter(&plan->context->directory, qp->user_index,
			plan->send.blocks ? &qp->sq : NULL, receiver);
}

static int set_up(const struct plan *plan, struct qp *qp)
{
	struct ibv_qp_cap *cap = &plan->attr->cap;
	const struct ibv_qp_cap asked = *cap;
	struct doorbell *doorbell = NULL;
	int error = acquire(plan, qp, &doorbell);

	if (error)
		return error;
	if (plan->send.blocks)
		cap->max_inline_data = plan->send.most_inline;
	/* With an SRQ this means nothing, but the kernel would check it. */
	cap->max_recv_wr = smaller(cap->max_recv_wr, plan->context->features.max_recv_wr);
	error = create_in_kernel(plan, qp, doorbell);
	if (error) {
		*cap = asked;
		return error;
	}
	cap->max_send_wr = plan->send.requests;
	cap->max_recv_wr = plan->receive.slots;
	cap->max_recv_sge = plan->receive.most_sges;
	if (qp->has_queues)
		attach_queues(plan, qp, doorbell);
	if (plan->attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		plan->context->path->offer_builders(&qp->verbs.ex);
		verbs_qp_offer_builders(&qp->verbs);
	}
	return 0;
}

/* Such a QP only spreads packets over work queues. */
static struct ibv_qp *create_hashing(struct context *context, struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_rx_hash_conf *hash = &attr->rx_hash_conf;
	struct qp_reply reply = { 0 };
	struct rss_request request = {
		.driver = {
			.rx_hash_fields_mask = hash->rx_hash_fields_mask,
			.rx_hash_function = hash->rx_hash_function,
			.rx_key_len = hash->rx_hash_key_len,
		},
	};
	struct qp *qp;

	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		return null_with_errno(
			invalid("an RSS QP sends nothing, and takes no send_ops_flags"));
	if (hash->rx_hash_key_len > sizeof(request.driver.rx_hash_key))
		return null_with_errno(
			invalid("an RSS QP's rx_hash_key_len is %u; the limit is %zu",
				hash->rx_hash_key_len, sizeof(request.driver.rx_hash_key)));
	if (hash->rx_hash_key)
		memcpy(request.driver.rx_hash_key, hash->rx_hash_key, hash->rx_hash_key_len);
	qp = new_qp(context, &(struct sq_shape){ 0 }, 0, NULL);
	if (!qp)
		return NULL;
	qp->hashes_packets = true;
	return finish(context, qp,
		      ibv_cmd.create_qp_ex2(ibv_context_of(context), &qp->verbs, attr,
					    WITH_DRIVER(request), WITH_DRIVER(reply), NULL));
}

/* libibverbs would follow these pointers without looking. */
static int check_objects(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->comp_mask & ~KNOWN_ATTRIBUTES)
		return invalid("a QP's comp_mask has unknown bits: %#x",
			       attr->comp_mask & ~KNOWN_ATTRIBUTES);
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return attr->comp_mask & IBV_QP_INIT_ATTR_XRCD && attr->xrcd
			       ? 0
			       : invalid("an XRC target QP has no xrcd");
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		return invalid("a QP has no pd");
	if (attr->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE)
		return attr->rwq_ind_tbl && (attr->send_cq || !attr->cap.max_send_wr)
			       ? 0
			       : invalid("an RSS QP has no rwq_ind_tbl, or sends without a send_cq");
	if (!attr->send_cq || (!attr->recv_cq && attr->qp_type != IBV_QPT_XRC_SEND))
		return invalid("a QP's send_cq or recv_cq is null");
	return 0;
}

struct ibv_qp *qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr)
{
	struct plan plan = { .context = context_of(ibv), .attr = attr };
	bool receives = !attr->srq && attr->qp_type != IBV_QPT_XRC_SEND;
	bool signatures = setting_present("MLX5_QP_SIGNATURE");
	int error = check_objects(attr);
	struct qp *qp;

	if (!error && attr->comp_mask & IBV_QP_INIT_ATTR_RX_HASH)
		return create_hashing(plan.context, attr);
	error = error ?: shape_send_queue(plan.context, attr, signatures, &plan.send);
	error = error
			?: shape_receive_queue(plan.context, receives ? attr->cap.max_recv_wr : 0,
					       attr->cap.max_recv_sge, signatures, &plan.receive);
	if (error)
		return null_with_errno(error);
	qp = new_qp(plan.context, &plan.send, plan.receive.slots,
		    attr->comp_mask & IBV_QP_INIT_ATTR_PD ? attr->pd : NULL);
	return qp ? finish(plan.context, qp, set_up(&plan, qp)) : NULL;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = qp_create(pd->context, &extended);

	attr->cap = extended.cap;
	return qp;
}

static struct ibv_qp *open_qp(struct ibv_context *ibv, struct ibv_qp_open_attr *attr)
{
	struct qp *qp = new_qp(context_of(ibv), &(struct sq_shape){ 0 }, 0, NULL);

	if (!qp)
		return NULL;
	return finish(context_of(ibv), qp,
		      ibv_cmd.open_qp(ibv, &qp->verbs, sizeof(qp->verbs), attr,
				      CORE_ONLY(REQUEST_SIZE(open_qp)),
				      CORE_ONLY(REPLY_SIZE(create_qp))));
}

void qp_purge(struct qp *qp)
{
	const struct ibv_qp *ibv = &qp->verbs.ibv;

	if (!qp->has_queues)
		return;
	if (ibv->send_cq)
		cq_purge(cq_of(ibv->send_cq), qp->user_index);
	if (ibv->recv_cq && ibv->recv_cq != ibv->send_cq && ibv->qp_type != IBV_QPT_XRC_SEND)
		cq_purge(cq_of(ibv->recv_cq), qp->user_index);
}

/* In this order, so that no CQE can arrive for a QP that is gone, or for the next to get its index.
 */
int qp_destroy(struct ibv_qp *ibv)
{
	int error = ibv_cmd.destroy_qp(ibv);

	if (error)
		return error;
	qp_purge(qp_of(ibv));
	free_qp(context_of(ibv->context), qp_of(ibv));
	return 0;
}

const struct verbs_operations qp_lifetime_verbs = {
	.create_qp = create_qp,
	.create_qp_ex = qp_create,
	.open_qp = open_qp,
	.destroy_qp = qp_destroy,
};
