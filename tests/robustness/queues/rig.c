#include "rig.h"

#include "check.h"
#include "head_start.h"
#include "support/buffer.h"
#include "support/connect.h"
#include "support/must.h"

static void *allocate_junk(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
			   uint64_t resource)
{
	void *memory;

	(void)pd, (void)context;
	MUST(posix_memalign(&memory, alignment, size));
	/* No provider clears a QP's record for the caller, and the adapter reads it at once. */
	return memset(memory, resource == MLX5DV_RES_TYPE_DBR ? 0 : BLANK, size);
}

static void free_junk(struct ibv_pd *pd, void *context, void *memory, uint64_t resource)
{
	(void)pd, (void)context, (void)resource;
	free(memory);
}

static void create_cq(struct rig *rig, const struct rig_plan *plan)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = plan->cq_size,
		.wc_flags = IBV_WC_STANDARD_FLAGS | plan->more_wc_flags,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = rig->domain,
	};

	MUST(setenv("MLX5_CQE_SIZE", plan->long_cqes ? "128" : "64", true));
	rig->poller.cq = MUST_GET(ibv_create_cq_ex(rig->context, &attr));
	head_start_cq(ibv_cq_ex_to_cq(rig->poller.cq), rig->head_start);
	stub_kernel.cqes_written = rig->head_start;
	pattern_fill(rig->poller.memory, MEMORY_SIZE, 0);
	memcpy(rig->poller.expected_memory, rig->poller.memory, MEMORY_SIZE);
}

static void create_srq(struct rig *rig, const struct rig_plan *plan)
{
	struct ibv_srq_init_attr attr = { .attr = plan->srq };
	struct ibv_srq *srq = MUST_GET(ibv_create_srq(rig->domain, &attr));

	head_start_srq(srq, rig->head_start);
	rig->srq = (struct receiver){
		.srq = srq,
		.ring = stub_kernel.receive_ring,
		.capacity = attr.attr.max_wr,
		.most_sges = attr.attr.max_sge,
		.ready = true,
		.posted = rig->head_start,
	};
}

struct rig *rig_new(const struct rig_plan *plan)
{
	struct ibv_ah_attr route = { .dlid = PEER_LID, .sl = PEER_SL, .port_num = INFINIBAND_PORT };
	struct ibv_parent_domain_init_attr domain = {
		.comp_mask = plan->callers_memory ? IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS : 0,
		.alloc = allocate_junk,
		.free = free_junk,
	};
	struct rig *rig = g_new0(struct rig, 1);

	rig->head_start = plan->head_start;
	stub_kernel.wants_frame_headers = plan->wants_frame_headers;
	rig->context = stub_kernel_open();
	rig->pd = domain.pd = MUST_GET(ibv_alloc_pd(rig->context));
	rig->domain = MUST_GET(ibv_alloc_parent_domain(rig->context, &domain));
	rig->ah = MUST_GET(ibv_create_ah(rig->pd, &route));
	create_cq(rig, plan);
	create_srq(rig, plan);
	return rig;
}

void rig_free(struct rig *rig)
{
	for (size_t i = 0; i < RIG_QPS; i++)
		rig_destroy_qp(rig, &rig->qps[i]);
	g_queue_clear_full(&rig->poller.completions, g_free);
	receiver_reset(&rig->srq);
	MUST(ibv_destroy_srq(rig->srq.srq));
	MUST(ibv_destroy_cq(ibv_cq_ex_to_cq(rig->poller.cq)));
	MUST(ibv_destroy_ah(rig->ah));
	MUST(ibv_dealloc_pd(rig->domain));
	MUST(ibv_dealloc_pd(rig->pd));
	stub_kernel_close(rig->context);
	g_free(rig);
}

static void forget_work(struct rig *rig, struct rig_qp *qp)
{
	poller_purge(&rig->poller, qp->user_index);
	sender_reset(&qp->sender);
	receiver_reset(&qp->own_receiver);
}

void rig_destroy_qp(struct rig *rig, struct rig_qp *qp)
{
	if (!qp->qp)
		return;
	MUST(ibv_destroy_qp(g_steal_pointer(&qp->qp)));
	forget_work(rig, qp);
}

void rig_create_qp(struct rig *rig, struct rig_qp *qp, const struct qp_plan *plan)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ibv_cq_ex_to_cq(rig->poller.cq),
		.recv_cq = ibv_cq_ex_to_cq(rig->poller.cq),
		.srq = plan->uses_srq ? rig->srq.srq : NULL,
		.cap = plan->cap,
		.qp_type = plan->type,
		.sq_sig_all = plan->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = rig->domain,
		.send_ops_flags = plan->send_ops,
		.max_tso_header = MOST_TSO_HEADER_BYTES,
	};

	if (plan->type == IBV_QPT_RAW_PACKET)
		attr.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
	if (plan->underlay) {
		attr.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS;
		attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	}
	rig_destroy_qp(rig, qp);
	qp->qp = MUST_GET(plan->out_of_order ? create_out_of_order_qp(rig->context, &attr)
					     : ibv_create_qp_ex(rig->context, &attr));
	qp->user_index = stub_kernel.user_index;
	qp->sender = (struct sender){
		.qp = qp->qp,
		.ring = stub_kernel.send_ring,
		.registers = stub_kernel.registers,
		.next = { .qp = qp->qp,
			  .cap = attr.cap,
			  .signal_all = plan->signal_all,
			  .underlay = plan->underlay,
			  .frame_header_bytes =
				  stub_kernel.wants_frame_headers ? L2_HEADER_BYTES : 0 },
	};
	qp->own_receiver = (struct receiver){
		.qp = qp->qp,
		.ring = stub_kernel.receive_ring,
		.capacity = attr.cap.max_recv_wr,
		.most_sges = attr.cap.max_recv_sge,
		.out_of_order = plan->out_of_order,
	};
	qp->receiver = plan->uses_srq ? &rig->srq : &qp->own_receiver;
}

static void open_receives(const struct rig *rig, struct receiver *receiver)
{
	if (!receiver->capacity)
		return;
	head_start_receives(receiver->qp, rig->head_start);
	receiver->posted = rig->head_start;
	receiver->ready = true;
}

static void open_sends(const struct rig *rig, struct sender *sender)
{
	head_start_sends(sender->qp, rig->head_start);
	sender->next.index = rig->head_start;
	sender->ready = true;
	sender->flushing = sender->qp->state == IBV_QPS_ERR;
}

static void advance(struct rig_qp *qp, enum ibv_qp_state state)
{
	const struct ibv_qp_attr attr = {
		.port_num = qp->qp->qp_type == IBV_QPT_RAW_PACKET ? ETHERNET_PORT : INFINIBAND_PORT,
	};

	/* An underlay takes no attribute but its state. */
	while (qp->sender.next.underlay && qp->qp->state < state)
		qp_move(qp->qp, qp->qp->state + 1);
	qp_advance(qp->qp, &attr, state);
}

void rig_restart_qp(struct rig *rig, struct rig_qp *qp, enum ibv_qp_state state)
{
	qp_move(qp->qp, IBV_QPS_RESET);
	forget_work(rig, qp);
	assert_int_equal(*qp->sender.ring.record, 0);
	assert_int_equal(*qp->own_receiver.ring.record, 0);
	if (state == IBV_QPS_RESET)
		return;
	advance(qp, state == IBV_QPS_ERR ? IBV_QPS_INIT : state);
	open_receives(rig, &qp->own_receiver);
	if (state == IBV_QPS_ERR)
		qp_move(qp->qp, state);
	if (state != IBV_QPS_INIT)
		open_sends(rig, &qp->sender);
}
