/*
 * Requests that cannot be valid. Each must be refused with EINVAL, alone or inside a chain, and
 * leave the queue as it was.
 */
#include "harness/transfer.h"

/*
 * Posts the bad request alone, then between two good ones. There ibv_post_send posts the first
 * and stops, while ibv_wr_* drops the whole batch.
 */
static void expect_refusal(struct message *bad)
{
	struct link *link = bad->link;
	struct message *before = message_new(link, SHORT_SEND),
		       *after = message_new(link, SHORT_SEND);
	struct ibv_send_wr *unposted = NULL;

	expect_send_refused(&link->from, &bad->wr, EINVAL);

	messages_post_receives(before, 1);
	before->wr.next = &bad->wr;
	bad->wr.next = &after->wr;
	assert_int_equal(try_send(&link->from, &before->wr, &unposted), EINVAL);
	if (variant_has(VIA_WR))
		messages_post_sends(before, 1);
	else
		assert_ptr_equal(unposted, &bad->wr);
	messages_expect(before, 1);

	transfer(link, PLAIN_SEND);
	region_expect_blank(&after->landing);
}

static void an_unknown_opcode(void)
{
	const int opcodes[] = { -1, IBV_WR_DRIVER1 + 1, 255, 256 + IBV_WR_SEND, INT32_MAX };
	struct link *link = LINK_OPEN();

	FOR_EACH(opcode, opcodes) {
		struct message *bad = message_new(link, PLAIN_SEND);

		bad->wr.opcode = *opcode;
		expect_refusal(bad);
	}
}

static void an_opcode_unfit_for_the_qp_type(void)
{
	const struct {
		enum ibv_wr_opcode opcode;
		unsigned int unfit_for;
	} opcodes[] = {
		{ IBV_WR_TSO, EVERY_QP_TYPE },
		{ IBV_WR_DRIVER1, EVERY_QP_TYPE },
		{ IBV_WR_RDMA_READ, UC | UD },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, UC | UD },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, UC | UD },
		{ IBV_WR_RDMA_WRITE, UD },
		{ IBV_WR_RDMA_WRITE_WITH_IMM, UD },
		{ IBV_WR_SEND_WITH_INV, UD },
		{ IBV_WR_LOCAL_INV, UD },
		{ IBV_WR_BIND_MW, UD },
	};
	struct link *link = LINK_OPEN();

	FOR_EACH(row, opcodes) {
		struct message *bad = message_new(link, SHAPE(SEND, .length = ATOMIC_BYTES));

		bad->wr.opcode = row->opcode;
		if (variant_has(row->unfit_for))
			expect_refusal(bad);
	}
}

static void an_inline_read_or_atomic(void)
{
	struct link *link = LINK_OPEN();

	FOR_EACH_OPCODE(opcode)
		if (!opcode_pushes(opcode))
			expect_refusal(
				message_new(link, (struct shape){ opcode, SHORT_LENGTH,
								  .flags = IBV_SEND_INLINE }));
}

static void too_many_sges(void)
{
	struct link *link = LINK_OPEN();
	int pieces = link->from.cap.max_send_sge + 1;

	FOR_EACH_OPCODE(opcode)
		expect_refusal(message_new(
			link, (struct shape){ opcode, PLAIN_LENGTH, .pieces = pieces }));
}

static void a_negative_sge_count(void)
{
	struct message *bad = message_new(LINK_OPEN(), PLAIN_SEND);

	bad->wr.num_sge = -1;
	expect_refusal(bad);
}

static void a_list_that_is_not_there(void)
{
	struct link *link = LINK_OPEN();
	struct message *bad = message_new(link, SHAPE(SEND, PLAIN_LENGTH, .pieces = 2));

	bad->wr.sg_list = bad->receive_wr.sg_list = NULL;
	expect_refusal(bad);
	expect_receive_refused(&link->to, &bad->receive_wr, EINVAL);
	transfer(link, PLAIN_SEND);
}

/* The mistake of sending inline from a zero-based region. */
static void inline_data_at_address_zero(void)
{
	struct link *link = LINK_OPEN();

	for (int pieces = 1; pieces <= 2; pieces++) {
		struct message *bad = message_new(
			link, SHAPE(SEND, SHORT_LENGTH, pieces, .flags = IBV_SEND_INLINE));

		bad->local.sges[pieces - 1].addr = 0;
		expect_refusal(bad);
	}
}

static void inline_data_too_long(void)
{
	struct link *link = LINK_OPEN();
	struct shape shape = { .length = link->from.cap.max_inline_data + 1,
			       .flags = IBV_SEND_INLINE };

	FOR_EACH_OPCODE(opcode) {
		shape.opcode = opcode;
		for (shape.pieces = 1; shape.pieces <= 2 && opcode_pushes(opcode); shape.pieces++)
			expect_refusal(message_new(link, shape));
	}
}

/* The last pair adds up to zero in 32 bits. */
static void an_sge_of_two_gib_or_more(void)
{
	const struct {
		int pieces;
		uint32_t lengths[2];
	} lists[] = {
		{ 1, { TWO_GIB } },	     { 1, { UINT32_MAX } },
		{ 2, { 8, TWO_GIB + 8 } },   { 2, { 8, UINT32_MAX - 7 } },
		{ 2, { TWO_GIB, TWO_GIB } },
	};
	const unsigned int flags[] = { 0, IBV_SEND_INLINE };
	struct link *link = LINK_OPEN();

	FOR_EACH(list, lists) {
		FOR_EACH(flag, flags) {
			struct message *bad = message_new(
				link, SHAPE(SEND, SHORT_LENGTH, list->pieces, .flags = *flag));

			for (int i = 0; i < list->pieces; i++)
				bad->local.sges[i].length = list->lengths[i];
			expect_refusal(bad);
		}
	}
}

static void an_atomic_without_room_for_its_result(void)
{
	/* ibv_post_send does not split the result. */
	const uint32_t longest_part = variant_has(VIA_WR) ? ATOMIC_BYTES / 2 - 1 : ATOMIC_BYTES - 1;
	const struct {
		int pieces;
		uint32_t length;
	} lists[] = { { 0, 0 }, { 1, 0 }, { 1, 4 }, { 1, 7 }, { 2, longest_part } };
	struct link *link = LINK_OPEN();

	FOR_EACH_OPCODE(opcode) {
		if (!opcode_is_atomic(opcode))
			continue;
		FOR_EACH(list, lists) {
			struct message *bad =
				message_new(link, (struct shape){ opcode, .pieces = 2 });

			bad->wr.num_sge = list->pieces;
			bad->local.sges[0].length = bad->local.sges[1].length = list->length;
			expect_refusal(bad);
		}
	}
}

static void a_datagram_without_an_address(void)
{
	struct message *bad = message_new(LINK_OPEN(), PLAIN_SEND);

	bad->wr.wr.ud.ah = NULL;
	expect_refusal(bad);
}

static void expect_receive_refusal(struct message *bad)
{
	struct link *link = bad->link;
	struct message *before = message_new(link, PLAIN_SEND);
	struct ibv_recv_wr *unposted = NULL;

	expect_receive_refused(&link->to, &bad->receive_wr, EINVAL);

	before->receive_wr.next = &bad->receive_wr;
	assert_int_equal(try_receive(&link->to, &before->receive_wr, &unposted), EINVAL);
	assert_ptr_equal(unposted, &bad->receive_wr);
	messages_post_sends(before, 1);
	messages_expect(before, 1);
	transfer(link, PLAIN_SEND);
}

static void a_receive_with_too_many_sges(void)
{
	struct link *link = LINK_OPEN();
	/* An SRQ takes what fits its slots, which is more than it reports. */
	int pieces = link->to.srq ? MOST_PIECES : link->to.cap.max_recv_sge + 1;

	expect_receive_refusal(
		message_new(link, SHAPE(SEND, PLAIN_LENGTH, .receive_pieces = pieces)));
}

static void a_receive_with_a_negative_sge_count(void)
{
	struct message *bad = message_new(LINK_OPEN(), PLAIN_SEND);

	bad->receive_wr.num_sge = -1;
	expect_receive_refusal(bad);
}

static void a_receive_sge_of_two_gib(void)
{
	struct message *bad = message_new(LINK_OPEN(), PLAIN_SEND);

	bad->landing.sges[0].length = TWO_GIB;
	expect_receive_refusal(bad);
}

static void a_receive_on_a_qp_with_an_srq(void)
{
	struct link *link = LINK_OPEN();
	struct message *message = message_new(link, PLAIN_SEND);
	struct end without_srq = { .qp = link->to.qp };

	expect_receive_refused(&without_srq, &message->receive_wr, EINVAL);
	messages_deliver(message, 1);
}

#define QUEUES_IT "it queues a malformed WQE"
#define SAYS_ENOMEM "it returns ENOMEM, as for a full queue"

static const struct test tests[] = {
	TEST(an_unknown_opcode, .variants = EVERY_QP_TYPE,
	     .explains = { "opcode unknown (-1) is not valid" }),
	TEST(an_opcode_unfit_for_the_qp_type, .variants = EVERY_QP_TYPE, .stock_differs = QUEUES_IT,
	     .explains = { "opcode TSO*is not valid on a QP of type" }),
	TEST(an_inline_read_or_atomic, .variants = RELIABLE | BOTH_POSTS,
	     .stock_differs = QUEUES_IT, .explains = { "cannot be inline" }),
	TEST(too_many_sges, .variants = EVERY_QP_TYPE | BOTH_POSTS, .stock_differs = SAYS_ENOMEM,
	     .explains = { "num_sge is 5; max_send_sge is 4" }),
	TEST(a_negative_sge_count, .variants = EVERY_QP_TYPE | BOTH_POSTS,
	     .stock_differs = "it takes the list for an empty one, or returns ENOMEM",
	     .explains = { "num_sge is -1" }),
	TEST(a_list_that_is_not_there, .variants = RC | UD_SRQ | BOTH_POSTS,
	     .stock_differs = "it crashes",
	     .explains = { "num_sge is 2 but sg_list is null",
			   "num_sge is 1 but sg_list is null" }),
	TEST(inline_data_at_address_zero, .variants = RC | UD | BOTH_POSTS | EVERY_ISA,
	     .stock_differs = "it crashes", .explains = { "inline data has the address 0" }),
	TEST(inline_data_too_long, .variants = EVERY_QP_TYPE | BOTH_POSTS | BOTH_DOORBELLS,
	     .stock_differs = SAYS_ENOMEM ", and rings the doorbell with the failed WQE",
	     .explains = { "bytes are inline; max_inline_data is" }),
	TEST(an_sge_of_two_gib_or_more, .variants = EVERY_QP_TYPE | BOTH_POSTS | EVERY_ISA,
	     .stock_differs = QUEUES_IT ", or crashes in the inline copy",
	     .explains = { "length is 2147483648; the limit is 2147483647",
			   "2147483648 bytes are inline" }),
	TEST(an_atomic_without_room_for_its_result, .variants = RELIABLE | BOTH_POSTS,
	     .stock_differs = "it lets the result overrun the buffer",
	     .explains = { "an atomic's SGE has length" }),
	TEST(a_datagram_without_an_address, .variants = UD | BOTH_POSTS,
	     .stock_differs = "it crashes", .explains = { " is null" }),
	TEST(a_receive_with_too_many_sges, .variants = EVERY_TRANSPORT,
	     .explains = { "a receive's num_sge is" }),
	TEST(a_receive_with_a_negative_sge_count, .variants = RC | RC_SRQ,
	     .stock_differs = "it takes the list for an empty one",
	     .explains = { "a receive's num_sge is -1" }),
	TEST(a_receive_sge_of_two_gib, .variants = RC | RC_SRQ | EVERY_ISA,
	     .stock_differs = QUEUES_IT,
	     .explains = { "length 2147483648; the limit is 2147483647" }),
	TEST(a_receive_on_a_qp_with_an_srq, .variants = RC_SRQ | UD_SRQ,
	     .stock_differs = SAYS_ENOMEM, .explains = { "has no receive queue" }),
};
TOPIC(refusals)
