/*
 * Short payloads, which the adapter puts in the CQE for the provider to copy out: up to 32 bytes
 * in a CQE of 64, and up to 64 in one of 128. Every length is tried, to just beyond both limits.
 */
#include "harness/transfer.h"

enum {
	LENGTHS = 67,
	MANY_PIECES = 4
};

static void transfer_each_length(struct link *link, struct shape shape)
{
	struct shape shapes[LENGTHS];

	for (shape.length = 0; shape.length < LENGTHS; shape.length++)
		shapes[shape.length] = shape;
	transfer_chain(link, shapes, LENGTHS);
}

/* The kernel lets a requester scatter to the CQE only if it signals every request. */
static struct link *open_link(void)
{
	return LINK_OPEN(.cap = { .max_send_wr = LENGTHS, .max_recv_wr = LENGTHS },
			 .signal_all = true);
}

static void receives_of_each_length(void)
{
	struct link *link = open_link();

	transfer_each_length(link, SHAPE(SEND));
	transfer_each_length(link, SHAPE(SEND_WITH_IMM, .exact_receive = true));
	transfer_each_length(link, SHAPE(SEND, .receive_pieces = MANY_PIECES));
	transfer_each_length(link, SHAPE(RDMA_WRITE_WITH_IMM));
}

static void receives_in_pieces_of_a_few_bytes(void)
{
	struct link *link = LINK_OPEN(.cap.max_recv_sge = 16);

	for (uint32_t length = 16; length <= 64; length += 8)
		transfer(link, SHAPE(SEND, length, .receive_pieces = 16, .exact_receive = true));
}

static void reads_and_atomics_of_each_length(void)
{
	struct link *link = open_link();

	transfer_each_length(link, SHAPE(RDMA_READ));
	transfer_each_length(link, SHAPE(RDMA_READ, .pieces = MANY_PIECES));
	transfer(link, SHAPE(ATOMIC_FETCH_AND_ADD));
	transfer(link, SHAPE(ATOMIC_CMP_AND_SWP));
}

static void a_payload_too_long_for_its_receive_is_an_error(void)
{
	struct link *link = LINK_OPEN();
	struct message *message =
		message_new(link, SHAPE(SEND, SHORT_LENGTH, .exact_receive = true));
	const uint8_t *beyond =
		(uint8_t *)(uintptr_t)message->landing.sges[0].addr + SHORT_LENGTH - 1;

	message->landing.sges[0].length--;
	messages_post(message, 1);
	expect_completion(link->to.cq, message->receive_wr.wr_id, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(*beyond, BLANK);
}

static const struct test tests[] = {
	TEST(receives_of_each_length,
	     .variants = CONNECTED | RC_SRQ | BOTH_POLLS | BOTH_CQE_SIZES | EVERY_ISA),
	TEST(receives_of_each_length, .setting = "MLX5_SCATTER_TO_CQE=0"),
	TEST(receives_in_pieces_of_a_few_bytes,
	     .variants = RC | RC_SRQ | BOTH_POLLS | BOTH_CQE_SIZES),
	TEST(reads_and_atomics_of_each_length,
	     .variants = RELIABLE | BOTH_POLLS | BOTH_CQE_SIZES | EVERY_ISA,
	     .stock_differs = "it takes the payload from the wrong half of the CQE",
	     .stock_differs_in = RC | CQE_128),
	TEST(reads_and_atomics_of_each_length, .setting = "MLX5_SCATTER_TO_CQE=0"),
	TEST(a_payload_too_long_for_its_receive_is_an_error, .variants = RC | RC_SRQ | BOTH_POLLS,
	     .explains = { "RECV*local length error" }),
};
TOPIC(scatter_to_cqe)
