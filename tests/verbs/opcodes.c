/* Every opcode that moves data, on every QP type that has it. */
#include "harness/transfer.h"

static void each_opcode_moves_its_bytes(void)
{
	transfer_each_opcode(LINK_OPEN());
}

static void lengths_up_to_one_packet(void)
{
	const uint32_t mtu = mtu_bytes(&near);
	const uint32_t lengths[] = { 0, 1, 7, 8, 31, 32, 33, 63, 64, 65, 255, mtu - 1, mtu };
	struct shape shapes[ARRAY_LENGTH(lengths)];
	struct link *link = LINK_OPEN();

	FOR_EACH_OPCODE(opcode) {
		for (size_t i = 0; i < ARRAY_LENGTH(lengths); i++)
			shapes[i] = (struct shape){ opcode, lengths[i], .exact_receive = true };
		transfer_singly(link, shapes, ARRAY_LENGTH(shapes));
	}
}

static void messages_of_many_packets(void)
{
	const uint32_t lengths[] = { mtu_bytes(&near) + 1, 256 * 1024 + 13 };
	struct link *link = LINK_OPEN(.buffer_size = 512 * 1024);

	FOR_EACH_OPCODE(opcode)
		FOR_EACH(length, lengths)
			if (!opcode_is_atomic(opcode))
				transfer(link, (struct shape){ opcode, *length, .pieces = 3,
							       .receive_pieces = 2 });
}

static void a_failed_comparison_swaps_nothing(void)
{
	struct link *link = LINK_OPEN();

	for (int bit = 0; bit < 64; bit += 21) {
		struct message *swap = message_new(link, SHAPE(ATOMIC_CMP_AND_SWP));

		swap->wr.wr.atomic.compare_add ^= 1ULL << bit;
		messages_deliver(swap, 1);
	}
}

static void an_atomic_fills_eight_bytes_of_a_longer_sge(void)
{
	struct message *add = message_new(LINK_OPEN(), SHAPE(ATOMIC_FETCH_AND_ADD));

	add->local.sges[0].length = 2 * ATOMIC_BYTES;
	messages_deliver(add, 1);
}

/* The send carries what the read before it fetched, so it must wait for that read. */
static void a_fence_waits_for_reads(void)
{
	struct link *link = LINK_OPEN();
	struct message *chain = OWN_ARRAY(struct message, 2), *read = chain, *send = chain + 1;

	message_init(read, link, SHAPE(RDMA_READ, .length = 8192));
	message_init(send, link, SHAPE(SEND, .length = 8192, .flags = IBV_SEND_FENCE));
	send->wr.sg_list = read->wr.sg_list;
	send->seed = read->seed;
	messages_deliver(chain, 2);
}

static void both_directions_share_a_cq(void)
{
	struct link *there = LINK_OPEN();
	struct link *back = link_reverse(there);

	for (int round = 0; round < 2; round++) {
		transfer_each_opcode(there);
		transfer_each_opcode(back);
	}
}

static const struct test tests[] = {
	TEST(each_opcode_moves_its_bytes,
	     .variants = EVERY_TRANSPORT | BOTH_POSTS | BOTH_POLLS | BOTH_CQE_SIZES),
	TEST(each_opcode_moves_its_bytes,
	     .variants = EVERY_QP_TYPE | BOTH_POSTS | BOTH_DOORBELLS | EVERY_ISA),
	TEST(lengths_up_to_one_packet, .variants = EVERY_TRANSPORT | BOTH_POSTS),
	TEST(messages_of_many_packets, .variants = CONNECTED | BOTH_POSTS),
	TEST(a_failed_comparison_swaps_nothing, .variants = RELIABLE | BOTH_POSTS),
	TEST(an_atomic_fills_eight_bytes_of_a_longer_sge, .variants = RELIABLE | BOTH_POSTS,
	     .stock_differs = "ibv_wr_set_sge hands the adapter the whole length",
	     .stock_differs_in = VIA_WR),
	TEST(a_fence_waits_for_reads, .variants = RELIABLE | BOTH_POSTS),
	TEST(both_directions_share_a_cq, .variants = OWN_RECEIVES | BOTH_POLLS),
};
TOPIC(opcodes)
