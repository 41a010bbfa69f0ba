/* Creating, changing and querying CQs, SRQs and work queues, at random sizes. */
#include "objects.h"
#include "random.h"
#include "scenarios.h"
#include "transcript.h"

enum {
	LARGEST_QUEUE = 5000,
	MOST_RECEIVE_SGES = 30,
	LARGEST_MODERATION = 4095,
	LARGEST_LOG_TABLE = 3,
};

static uint32_t random_depth(void)
{
	return 1 + random_size(LARGEST_QUEUE);
}

static struct ibv_cq *create_random_cq(struct ibv_context *context,
				       struct ibv_comp_channel *channel)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = random_depth(),
		.channel = one_in(2) ? channel : NULL,
		.comp_vector = random_below(context->num_comp_vectors),
		.wc_flags = random_subset(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_CVLAN |
					  IBV_WC_EX_WITH_FLOW_TAG | IBV_WC_EX_WITH_TM_INFO |
					  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
					  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK),
		.comp_mask = random_subset(IBV_CQ_INIT_ATTR_MASK_FLAGS),
		.flags = random_subset(IBV_CREATE_CQ_ATTR_SINGLE_THREADED |
				       IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN),
	};

	if (one_in(2))
		return MUST_GET(
			ibv_create_cq(context, attr.cqe, NULL, attr.channel, attr.comp_vector));
	return ibv_cq_ex_to_cq(MUST_GET(ibv_create_cq_ex(context, &attr)));
}

void exercise_cqs(struct host hosts[HOSTS])
{
	struct ibv_context *context = hosts->adapter.context;
	struct ibv_comp_channel *channel = MUST_GET(ibv_create_comp_channel(context));

	for (int round = 0; round < ROUNDS; round++) {
		struct ibv_cq *cq = create_random_cq(context, channel);
		struct ibv_modify_cq_attr moderation = {
			.attr_mask = IBV_CQ_ATTR_MODERATE,
			.moderate = { random_size(UINT16_MAX), random_size(LARGEST_MODERATION) },
		};

		NOTE_NUMBER(cq->cqe);
		NOTE_STATUS(ibv_modify_cq(cq, &moderation));
		NOTE_STATUS(ibv_resize_cq(cq, random_depth()));
		NOTE_NUMBER(cq->cqe);
		MUST(ibv_destroy_cq(cq));
	}
	MUST(ibv_destroy_comp_channel(channel));
}

static void use_srq(struct ibv_srq *srq, struct ibv_srq_attr *granted)
{
	struct ibv_srq_attr attr = { .srq_limit = random_size(granted->max_wr) };
	uint32_t number = 0;

	NOTE_BYTES(*granted);
	NOTE_STATUS(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	NOTE_STATUS(ibv_modify_srq(srq, granted, IBV_SRQ_MAX_WR));
	MUST(ibv_query_srq(srq, &attr));
	NOTE_NUMBER(attr.max_sge); /* but not max_wr, in which stock counts its spare slots */
	NOTE_NUMBER(attr.srq_limit);
	NOTE_STATUS(ibv_get_srq_num(srq, &number));
	NOTE_NUMBER(number);
	MUST(ibv_destroy_srq(srq));
}

/* Stock crashes when it destroys an opened QP, so this one lasts until the device is closed. */
static void share_xrc_target(struct ibv_xrcd *xrcd)
{
	struct ibv_qp *target = create_xrc_target_qp(xrcd);
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = target->qp_num,
		.xrcd = xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};
	struct ibv_qp *opened = MUST_GET(ibv_open_qp(xrcd->context, &attr));

	NOTE_NUMBER(opened->qp_num);
	MUST(ibv_destroy_qp(target));
}

void exercise_srqs(struct host hosts[HOSTS])
{
	struct ibv_cq *cq = create_small_cq(hosts);
	struct ibv_xrcd *xrcd = open_private_xrcd(hosts);

	for (int round = 0; round < ROUNDS; round++) {
		struct ibv_srq_init_attr plain = {
			.attr = { random_depth(), 1 + random_size(MOST_RECEIVE_SGES - 1), 0 },
		};
		struct ibv_srq_init_attr_ex xrc = {
			.attr = plain.attr,
			.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
				     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
			.srq_type = IBV_SRQT_XRC,
			.pd = hosts->adapter.pd,
			.xrcd = xrcd,
			.cq = cq,
		};

		use_srq(MUST_GET(ibv_create_srq(hosts->adapter.pd, &plain)), &plain.attr);
		use_srq(MUST_GET(ibv_create_srq_ex(cq->context, &xrc)), &xrc.attr);
	}
	MUST(ibv_close_xrcd(xrcd));
	MUST(ibv_destroy_cq(cq));
	share_xrc_target(open_private_xrcd(hosts));
}

static struct ibv_wq *create_random_wq(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = random_depth(),
		.max_sge = 1 + random_size(MOST_RECEIVE_SGES - 1),
		.pd = pd,
		.cq = cq,
		.comp_mask = random_subset(IBV_WQ_INIT_ATTR_FLAGS),
		.create_flags = random_subset(IBV_WQ_FLAGS_CVLAN_STRIPPING),
	};
	struct ibv_wq_attr change = {
		.attr_mask = IBV_WQ_ATTR_STATE | random_subset(IBV_WQ_ATTR_FLAGS),
		.wq_state = IBV_WQS_RDY,
		.flags = random_subset(IBV_WQ_FLAGS_CVLAN_STRIPPING),
		.flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING,
	};
	struct ibv_wq *wq = MUST_GET(ibv_create_wq(pd->context, &attr));

	note("WQ %u holds %u of %u entries", wq->wq_num, attr.max_wr, attr.max_sge);
	NOTE_STATUS(ibv_modify_wq(wq, &change));
	NOTE_STATUS(move_wq(wq, random_between(IBV_WQS_RESET, IBV_WQS_ERR)));
	NOTE_NUMBER(wq->state);
	return wq;
}

void exercise_work_queues(struct host hosts[HOSTS])
{
	static const uint64_t hashed_fields[] = {
		IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4 | IBV_RX_HASH_SRC_PORT_TCP,
		IBV_RX_HASH_DST_IPV6 | IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP,
		IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_SRC_IPV6, /* refused */
	};
	struct ibv_cq *cq = create_small_cq(hosts);

	for (int round = 0; round < ROUNDS; round++) {
		unsigned int log_count = random_between(0, LARGEST_LOG_TABLE);
		struct ibv_wq *wqs[1 << LARGEST_LOG_TABLE] = { 0 };
		struct ibv_rwq_ind_table *table;
		struct ibv_qp *qp;

		for (int i = 0; i < 1 << log_count; i++)
			wqs[i] = create_random_wq(hosts->adapter.pd, cq);
		table = create_wq_table(wqs, log_count);
		qp = NOTE_OBJECT(create_rss_qp(hosts, table, RANDOM_ELEMENT(hashed_fields)));
		if (qp)
			MUST(ibv_destroy_qp(qp));
		MUST(ibv_destroy_rwq_ind_table(table));
		for (int i = 0; i < 1 << log_count; i++)
			MUST(ibv_destroy_wq(wqs[i]));
	}
	MUST(ibv_destroy_cq(cq));
}
