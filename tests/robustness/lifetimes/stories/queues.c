/* Stories of CQs, QPs and SRQs. */
#include <fcntl.h>

#include "props.h"

enum {
	/* More than have a doorbell register to themselves. */
	MANY_QPS = 7,
	MULTICAST_LID = 0xc001,
};

static void events_and_resizing(struct adapter *adapter)
{
	struct ibv_comp_channel *channel = CREATE(ibv_create_comp_channel(adapter->context));
	struct ibv_cq *cq = CREATE(ibv_create_cq(adapter->context, DEPTH, NULL, channel, 0));
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 1, 1 } };
	void *cq_context;

	MUST(ibv_modify_cq(cq, &moderation));
	MUST(ibv_req_notify_cq(cq, false));
	send_to_self(adapter, new_looped_qp(adapter, qp_attributes(adapter->pd, IBV_QPT_UC, cq)));
	MUST(ibv_get_cq_event(channel, &cq, &cq_context));
	ibv_ack_cq_events(cq, 1);
	/* Large enough to need a new mapping. */
	ATTEMPT(ibv_resize_cq(cq, BUFFER_SIZE));
	expect_completions(cq, 2);
}

static void extended_polling(struct adapter *adapter)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_cq_ex *cq = CREATE(ibv_create_cq_ex(adapter->context, &attr));
	unsigned int rounds = 0;
	struct ibv_wc wc;

	send_to_self(adapter, new_looped_qp(adapter, qp_attributes(adapter->pd, IBV_QPT_RC,
								   ibv_cq_ex_to_cq(cq))));
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
		wait_for_adapter(&rounds);
	wc = cq_read_current(cq);
	wc.wr_id ^= ibv_wc_read_completion_ts(cq) ^ ibv_wc_read_completion_wallclock_ns(cq);
	(void)VALGRIND_CHECK_MEM_IS_DEFINED(&wc, offsetof(struct ibv_wc, pkey_index));
	ibv_end_poll(cq);
}

static void query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;
	struct ibv_ece ece;
	int in_order = ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_WRITE, 0);

	EXPECT_DEFINED(in_order);
	MUST(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_CAP, &init_attr));
	EXPECT_DEFINED(attr.qp_state);
	EXPECT_DEFINED(attr.cap);
	MUST(ibv_query_ece(qp, &ece));
	EXPECT_DEFINED(ece);
	/* Either answer will do: not every adapter has the feature. */
	g_assert_true(!ibv_set_ece(qp, &ece) || errno == EOPNOTSUPP);
}

static void reliable_connection(struct adapter *adapter)
{
	struct buffer *buffer = new_buffer(adapter);
	struct ibv_sge word = buffer_sge(buffer, 0, sizeof(uint64_t));
	struct ibv_cq *cq = new_cq(adapter);
	struct ibv_qp *qp = new_looped_qp(adapter, qp_attributes(adapter->pd, IBV_QPT_RC, cq));
	struct ibv_send_wr atomic = { .wr.atomic = { .remote_addr = word.addr,
						     .rkey = buffer->mr->rkey } };
	struct ibv_send_wr write = { .send_flags = IBV_SEND_INLINE,
				     .wr.rdma = { word.addr, buffer->mr->rkey } };
	struct ibv_wc failure;

	for (atomic.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	     atomic.opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD; atomic.opcode++)
		perform(qp, atomic, word);
	perform(qp, write, word);
	query_qp(qp);
	write.wr.rdma.rkey++;
	submit(qp, write, word);
	cq_wait(cq, POLL_CQ, 1, &failure);
	g_assert_cmpint(failure.status, ==, IBV_WC_REM_ACCESS_ERR);
	qp_move(qp, IBV_QPS_RESET);
}

static void many_qps(struct adapter *adapter)
{
	struct ibv_qp_init_attr attr = { .cap = { DEPTH, DEPTH, 1, 1, 0 }, .qp_type = IBV_QPT_RC };

	attr.send_cq = attr.recv_cq = new_cq(adapter);
	for (int i = 0; i < MANY_QPS; i++)
		CREATE(ibv_create_qp(adapter->pd, &attr));
}

static void datagrams(struct adapter *adapter)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct ibv_cq *cq = new_cq(adapter);
	struct ibv_qp *qp = new_looped_qp(adapter, qp_attributes(adapter->pd, IBV_QPT_UD, cq));

	ATTEMPT(ibv_attach_mcast(qp, &group, MULTICAST_LID));
	MUST(ibv_detach_mcast(qp, &group, MULTICAST_LID));
	send_to_self(adapter, qp);
	expect_completions(cq, 2);
}

static void shared_receives(struct adapter *adapter)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr_ex attr = qp_attributes(adapter->pd, IBV_QPT_RC, new_cq(adapter));
	struct ibv_async_event event;
	struct ibv_srq_attr queried;

	attr.srq = CREATE(ibv_create_srq(adapter->pd, &srq));
	MUST(ibv_query_srq(attr.srq, &queried));
	EXPECT_DEFINED(queried);
	MUST(ibv_modify_srq(attr.srq, &(struct ibv_srq_attr){ .srq_limit = 1 }, IBV_SRQ_LIMIT));
	send_to_self(adapter, new_looped_qp(adapter, attr));
	do {
		MUST(ibv_get_async_event(adapter->context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_SRQ_LIMIT_REACHED);
}

static struct ibv_srq_init_attr_ex srq_attributes(struct ibv_pd *pd, enum ibv_srq_type type,
						  struct ibv_cq *cq, uint32_t more_mask)
{
	return (struct ibv_srq_init_attr_ex){
		.attr = { .max_wr = DEPTH, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
			     more_mask,
		.srq_type = type,
		.pd = pd,
		.cq = cq,
	};
}

static void open_again(struct ibv_qp *target, struct ibv_xrcd *xrcd)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = target->qp_num,
		.xrcd = xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	CREATE(ibv_open_qp(target->context, &attr));
}

static void xrc(struct adapter *adapter)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_cq *cq = new_cq(adapter);
	struct ibv_srq_init_attr_ex srq =
		srq_attributes(adapter->pd, IBV_SRQT_XRC, cq, IBV_SRQ_INIT_ATTR_XRCD);
	struct ibv_qp_init_attr_ex sender = qp_attributes(adapter->pd, IBV_QPT_XRC_SEND, cq);
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD };
	uint32_t number;

	target.xrcd = srq.xrcd = CREATE(ibv_open_xrcd(adapter->context, &domain));
	MUST(ibv_get_srq_num(CREATE(ibv_create_srq_ex(adapter->context, &srq)), &number));
	EXPECT_DEFINED(number);
	CREATE(ibv_create_qp_ex(adapter->context, &sender));
	open_again(CREATE(ibv_create_qp_ex(adapter->context, &target)), target.xrcd);
}

static void tag_matching(struct adapter *adapter)
{
	struct ibv_cq *cq = OWN(cq_create(adapter->context, POLL_EXTENDED, DEPTH, NULL));
	struct ibv_srq_init_attr_ex attr =
		srq_attributes(adapter->pd, IBV_SRQT_TM, cq, IBV_SRQ_INIT_ATTR_TM);
	struct ibv_ops_wr add = { .opcode = IBV_WR_TAG_ADD, .flags = IBV_OPS_SIGNALED }, *refused;

	attr.tm_cap = (struct ibv_tm_cap){ .max_num_tags = DEPTH, .max_ops = DEPTH };
	MUST(ibv_post_srq_ops(CREATE(ibv_create_srq_ex(adapter->context, &attr)), &add, &refused));
	expect_completions(cq, 1);
}

const struct story queue_stories[] = {
	STORY(events_and_resizing, ANY_LINK),
	STORY(extended_polling, ANY_LINK),
	STORY(reliable_connection, ANY_LINK),
	STORY(many_qps, ANY_LINK),
	STORY(datagrams, ANY_LINK),
	STORY(shared_receives, ANY_LINK),
	STORY(xrc, ANY_LINK),
	STORY(tag_matching, INFINIBAND_ONLY),
	{ 0 },
};
