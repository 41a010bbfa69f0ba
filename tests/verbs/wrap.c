/* Requests that straddle the end of a ring, and counters that pass 2^16. */
#include "harness/transfer.h"

enum {
	MANY_SGES = 12,
	PAST_16_BITS = UINT16_MAX + 500,
	LONG_CHAIN = 251
};

static void transfer_shape(struct link *link, const void *shape)
{
	transfer(link, *(const struct shape *)shape);
}

static void requests_straddle_the_ring_end(void)
{
	struct link *link =
		LINK_OPEN(.cap = { .max_send_wr = SMALL_DEPTH, .max_send_sge = MANY_SGES });
	const struct shape shapes[] = {
		SHAPE(SEND, PLAIN_LENGTH, .pieces = 1),
		SHAPE(SEND, PLAIN_LENGTH, .pieces = MANY_SGES),
		SHAPE(SEND, 100, .flags = IBV_SEND_INLINE),
		SHAPE(SEND, link->from.cap.max_inline_data, .pieces = 5, .flags = IBV_SEND_INLINE),
		SHAPE(RDMA_WRITE, PLAIN_LENGTH, .pieces = MANY_SGES),
		SHAPE(RDMA_WRITE, 150, .flags = IBV_SEND_INLINE),
		SHAPE(ATOMIC_CMP_AND_SWP),
	};

	FOR_EACH(shape, shapes)
		if (opcode_suits_variant(shape->opcode))
			at_each_ring_block(link, transfer_shape, shape);
}

/* The provider finds where to put the data by reading its own WQE, across the end of the ring. */
static void a_read_scattered_to_the_cqe_straddles_the_ring_end(void)
{
	struct link *link =
		LINK_OPEN(.cap = { .max_send_wr = SMALL_DEPTH, .max_send_sge = MANY_SGES },
			  .signal_all = true);

	at_each_ring_block(link, transfer_shape, &SHAPE(RDMA_READ, 32, .pieces = MANY_SGES));
}

static void the_smallest_cq_goes_round(void)
{
	struct link *link = LINK_OPEN(.from.cq = own_cq(&near, 1), .to.cq = own_cq(&far, 1));

	transfer_many(link, SHORT_SEND, 20, 1);
}

static struct link *open_deep_link(void)
{
	return LINK_OPEN(.cap = { .max_send_wr = LONG_CHAIN, .max_recv_wr = LONG_CHAIN });
}

/* A whole queue fits after the wrap, and not one request more. */
static void expect_exact_room(struct link *link)
{
	int depth = link->from.cap.max_send_wr;
	struct message *writes = messages_new(link, SHAPE(RDMA_WRITE, .length = 1), depth + 1);

	messages_post(writes, depth);
	expect_send_refused(&link->from, &writes[depth].wr, ENOMEM);
	messages_expect(writes, depth);
}

static void counters_pass_16_bits(void)
{
	struct link *link = open_deep_link();

	transfer_many(link, SHAPE(SEND, 4, .flags = IBV_SEND_INLINE), PAST_16_BITS, LONG_CHAIN);
	expect_exact_room(link);
	transfer_each_opcode(link);
}

static const struct test tests[] = {
	TEST(requests_straddle_the_ring_end, .variants = RC | UD | XRC | BOTH_POSTS | EVERY_ISA),
	TEST(requests_straddle_the_ring_end, .variants = UC | BOTH_POSTS | PLAIN_DOORBELL),
	TEST(a_read_scattered_to_the_cqe_straddles_the_ring_end, .variants = BOTH_POLLS),
	TEST(the_smallest_cq_goes_round, .variants = BOTH_POLLS | BOTH_CQE_SIZES | EVERY_ISA),
	TEST(counters_pass_16_bits, .variants = RC | VIA_POST_SEND | VIA_POLL_CQ),
	TEST(counters_pass_16_bits, .variants = RC_SRQ | VIA_POST_SEND | VIA_CQ_EX),
	TEST(counters_pass_16_bits, .variants = XRC | VIA_WR, OURS_ONLY_IF_WR_MEETS_A_FULL_QUEUE),
};
TOPIC(wrap)
