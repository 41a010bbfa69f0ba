#include "props.h"

#include "support/post.h"

void expect_undefined(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size && RUNNING_ON_VALGRIND; i++) {
		uint8_t undefined_bits = 0;

		(void)VALGRIND_GET_VBITS((const uint8_t *)bytes + i, &undefined_bits, 1);
		if (undefined_bits != UINT8_MAX)
			errx(EXIT_FAILURE, "byte %zu past a reply or a CQE is marked as defined",
			     i);
	}
}

struct ibv_cq *new_cq(struct adapter *adapter)
{
	return CREATE(ibv_create_cq(adapter->context, 2 * DEPTH, NULL, NULL, 0));
}

struct buffer *new_buffer(struct adapter *adapter)
{
	return OWN(buffer_create(adapter->pd, BUFFER_SIZE, ALL_RIGHTS));
}

struct ibv_qp_init_attr_ex qp_attributes(struct ibv_pd *pd, enum ibv_qp_type type,
					 struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { DEPTH, DEPTH, 1, 1, MESSAGE_SIZE },
		.qp_type = type,
		.sq_sig_all = true,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = send_ops_of(type),
	};
}

struct ibv_qp *new_looped_qp(struct adapter *adapter, struct ibv_qp_init_attr_ex attr)
{
	struct ibv_qp *qp = CREATE(ibv_create_qp_ex(adapter->context, &attr));
	struct ibv_qp_attr connection = connection_attr(adapter, adapter, qp->qp_num);

	qp_advance(qp, &connection, IBV_QPS_RTS);
	return qp;
}

void expect_completions(struct ibv_cq *cq, int count)
{
	struct ibv_wc wcs[DEPTH];

	(void)VALGRIND_MAKE_MEM_UNDEFINED(wcs, sizeof(wcs));
	cq_wait(cq, POLL_CQ, count, wcs);
	for (const struct ibv_wc *wc = wcs; wc < wcs + count; wc++) {
		if (wc->status != IBV_WC_SUCCESS)
			errx(EXIT_FAILURE, "a request failed: %s", ibv_wc_status_str(wc->status));
		(void)VALGRIND_CHECK_MEM_IS_DEFINED(wc, offsetof(struct ibv_wc, imm_data));
		EXPECT_DEFINED(wc->qp_num);
		EXPECT_DEFINED(wc->wc_flags);
	}
	expect_undefined(wcs + count, (DEPTH - count) * sizeof(*wcs));
}

void submit(struct ibv_qp *qp, struct ibv_send_wr wr, struct ibv_sge sge)
{
	static unsigned int requests;
	struct ibv_send_wr *refused;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	MUST(post_requests(qp, requests++ % 2 ? POST_WR : POST_SEND, &wr, &refused));
}

void perform(struct ibv_qp *qp, struct ibv_send_wr wr, struct ibv_sge sge)
{
	submit(qp, wr, sge);
	expect_completions(qp->send_cq, 1);
}

void send_to_self(struct adapter *adapter, struct ibv_qp *qp)
{
	struct buffer *buffer = new_buffer(adapter);
	struct ibv_sge sge = buffer_sge(buffer, 0, BUFFER_SIZE);
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *refused;
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND };

	MUST(qp->srq ? ibv_post_srq_recv(qp->srq, &receive, &refused)
		     : ibv_post_recv(qp, &receive, &refused));
	if (qp->qp_type == IBV_QPT_UD) {
		struct ibv_ah_attr route = adapter_route(adapter, adapter);

		send.wr.ud.ah = CREATE(ibv_create_ah(adapter->pd, &route));
		send.wr.ud.remote_qpn = qp->qp_num;
		send.wr.ud.remote_qkey = DEFAULT_QKEY;
	}
	submit(qp, send, buffer_sge(buffer, 0, MESSAGE_SIZE));
}
