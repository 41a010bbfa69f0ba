/* Sizing queues: what is granted covers what was asked, is usable, and is what a query reports. */
#include "harness/transfer.h"

static const struct ibv_qp_cap requests[] = {
	{ 1, 1, 1, 1, 1 },     { 3, 5, 2, 3, 28 },     { 16, 16, 1, 1, 220 },
	{ 33, 70, 7, 9, 100 }, { 20, 100, 16, 16, 0 }, { 7, 31, 1, 30, 512 },
};

static void expect_covers(const struct ibv_qp_cap *granted, const struct ibv_qp_cap *asked)
{
	assert_true(granted->max_send_wr >= asked->max_send_wr);
	assert_true(granted->max_recv_wr >= asked->max_recv_wr);
	assert_true(granted->max_send_sge >= asked->max_send_sge);
	assert_true(granted->max_recv_sge >= asked->max_recv_sge);
	assert_true(granted->max_inline_data >= asked->max_inline_data);
}

static void what_is_granted_is_usable(void)
{
	FOR_EACH(asked, requests) {
		struct link *link = LINK_OPEN(.cap = *asked);
		const struct ibv_qp_cap *granted = &link->from.cap;
		struct ibv_qp_cap queried = query_qp(link->from.qp).cap;
		int depth = MIN(granted->max_send_wr, granted->max_recv_wr);

		expect_covers(granted, asked);
		assert_memory_equal(&queried, granted, sizeof(queried));
		transfer_many(link,
			      SHAPE(SEND, PLAIN_LENGTH, .pieces = granted->max_send_sge,
				    .receive_pieces = granted->max_recv_sge),
			      3 * depth, depth);
		transfer_many(link, SHAPE(SEND, granted->max_inline_data, .flags = IBV_SEND_INLINE),
			      3 * depth, depth);
	}
}

static void a_cq_holds_what_it_reports(void)
{
	const int sizes[] = { 1, 2, 7, 8, 33 };

	FOR_EACH(size, sizes) {
		struct ibv_cq *cq = own_cq(&far, *size);
		struct link *link = LINK_OPEN(.to.cq = cq);

		assert_true(cq->cqe >= *size);
		for (int lap = 0; lap < 3; lap++)
			messages_deliver(messages_new(link, SHORT_SEND, cq->cqe), cq->cqe);
	}
}

static struct ibv_qp *own_qp_with(const struct end *end, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = variant_qp_type(),
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = cap,
	};

	return OWN(ibv_create_qp(end->pd, &attr));
}

static void a_qp_may_lack_either_queue(void)
{
	const struct ibv_qp_cap send_only = { .max_send_wr = 1, .max_send_sge = 1 };
	const struct ibv_qp_cap receive_only = { .max_recv_wr = 1, .max_recv_sge = 1 };
	struct link *link = LINK_CREATE(), *back;
	struct ibv_send_wr *unsent;
	struct ibv_recv_wr *unposted;
	struct message *message;

	link_replace_qp(link, &link->from, own_qp_with(&link->from, send_only));
	link_replace_qp(link, &link->to, own_qp_with(&link->to, receive_only));
	transfer(link_connect(link), PLAIN_SEND);

	back = link_reverse(link);
	message = message_new(back, PLAIN_SEND);
	/* The second call is made as the queue's usual thread. */
	for (int i = 0; i < 2; i++) {
		assert_int_not_equal(try_send(&back->from, &message->wr, &unsent), 0);
		assert_int_not_equal(try_receive(&back->to, &message->receive_wr, &unposted), 0);
	}
	transfer(link, PLAIN_SEND);
}

static void a_qp_with_an_srq_ignores_its_receive_sizes(void)
{
	const struct ibv_qp_cap cap = { .max_recv_wr = INT32_MAX, .max_recv_sge = INT32_MAX };
	struct link *link = LINK_CREATE();

	link_replace_qp(link, &link->to, own_qp_with(&link->to, cap));
	transfer(link_connect(link), PLAIN_SEND);
}

static void expect_each_field_refused(const struct ibv_qp_cap *excess)
{
	struct ibv_cq *cq = own_cq(&near, 1);

	for (size_t at = 0; at < sizeof(*excess); at += sizeof(uint32_t)) {
		struct ibv_qp_init_attr_ex attr = qp_attr_on(&near, cq);

		memcpy((char *)&attr.cap + at, (const char *)excess + at, sizeof(uint32_t));
		assert_refused(ibv_create_qp_ex(near.context, &attr), EINVAL);
	}
}

static void a_qp_beyond_the_limits_is_refused(void)
{
	const struct ibv_device_attr *limits = &near.device_attr.orig_attr;
	/* The limits that the device reports are those of the most demanding requests. */
	const uint32_t sges = 4 * limits->max_sge, depth = 8 * limits->max_qp_wr;

	expect_each_field_refused(&(struct ibv_qp_cap){ depth, depth, sges, sges, 4096 });
}

static void sizes_that_would_overflow_are_refused(void)
{
	const uint32_t sizes[] = { 1U << 28, INT32_MAX, 1U << 31, UINT32_MAX - 15, UINT32_MAX };

	FOR_EACH(size, sizes) {
		struct ibv_srq_init_attr deep = { .attr = { .max_wr = *size, .max_sge = 1 } };
		struct ibv_srq_init_attr wide = { .attr = { .max_wr = 1, .max_sge = *size } };
		struct ibv_cq_init_attr_ex cq_attr = { .cqe = *size };

		expect_each_field_refused(
			&(struct ibv_qp_cap){ *size, *size, *size, *size, *size });
		assert_refused(ibv_create_srq(near.pd, &deep), EINVAL);
		assert_refused(ibv_create_srq(near.pd, &wide), EINVAL);
		assert_refused(ibv_create_cq_ex(near.context, &cq_attr), EINVAL);
	}
}

static void a_cq_beyond_the_limits_is_refused(void)
{
	const int sizes[] = { -1, 0, 1 << 24 };

	FOR_EACH(size, sizes)
		assert_refused(ibv_create_cq(near.context, *size, NULL, NULL, 0), EINVAL);
	assert_refused(ibv_create_cq(near.context, 1, NULL, NULL, near.context->num_comp_vectors),
		       EINVAL);
}

static const struct test tests[] = {
	TEST(what_is_granted_is_usable, .variants = OWN_RECEIVES | BOTH_POSTS),
	TEST(a_cq_holds_what_it_reports, .variants = BOTH_POLLS | BOTH_CQE_SIZES),
	TEST(a_qp_may_lack_either_queue, .variants = OWN_RECEIVES,
	     .explains = { "has no send queue", "has no receive queue" }),
	TEST(a_qp_with_an_srq_ignores_its_receive_sizes, .variants = RC_SRQ | UD_SRQ,
	     .stock_differs = "it checks them all the same"),
	TEST(a_qp_beyond_the_limits_is_refused, .variants = OWN_RECEIVES,
	     .explains = { "max_send_wr is*the limit is", "max_recv_wr*the limit is",
			   "QP's max_send_sge is*the limit", "max_recv_sge*the limit is" }),
	TEST(sizes_that_would_overflow_are_refused,
	     .stock_differs = "its arithmetic wraps, so some are granted",
	     .explains = { "SRQ's max_wr is 268435456", "cqe is 268435456" }),
	TEST(a_cq_beyond_the_limits_is_refused,
	     .explains = { "cqe is -1; it must be from 1 to", "comp_vector is" }),
};
TOPIC(capacities)
