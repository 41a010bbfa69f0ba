/* Seeded streams of valid requests, so that combinations that no one thought of occur too. */
#include "harness/transfer.h"

enum {
	SEED = 0x6d6c7876,
	BURSTS = 60,
	LONGEST_BURST = 24,
	SGES = 8,
	LONGEST = 256
};

static enum ibv_wr_opcode random_opcode(GRand *rand)
{
	enum ibv_wr_opcode opcode;

	do
		opcode = g_rand_int_range(rand, 0, IBV_WR_ATOMIC_FETCH_AND_ADD + 1);
	while (!opcode_suits_variant(opcode));
	return opcode;
}

static struct shape random_shape(GRand *rand, const struct link *link)
{
	struct shape shape = { .opcode = random_opcode(rand) };

	/* Halving makes the short lengths, which have the most special cases, the common ones. */
	shape.length = g_rand_int_range(rand, 0, LONGEST + 1);
	shape.length >>= g_rand_int_range(rand, 0, 4);
	if (!opcode_is_atomic(shape.opcode) && g_rand_boolean(rand))
		shape.pieces = g_rand_int_range(rand, 1, SGES + 1);
	shape.receive_pieces = g_rand_int_range(rand, 1, SGES + 1);
	shape.unsignalled = g_rand_boolean(rand);
	shape.flags = g_rand_int(rand) & (IBV_SEND_INLINE | IBV_SEND_SOLICITED | IBV_SEND_FENCE);
	if (!opcode_pushes(shape.opcode) || shape.length > link->from.cap.max_inline_data)
		shape.flags &= ~IBV_SEND_INLINE;
	return shape;
}

static void mixed_requests_all_arrive(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
	struct link *link = LINK_OPEN(.cap = { LONGEST_BURST, LONGEST_BURST, SGES, SGES, 0 });
	struct shape shapes[LONGEST_BURST];

	for (int burst = 0; burst < BURSTS; burst++) {
		int count = g_rand_int_range(rand, 1, LONGEST_BURST + 1);

		for (int i = 0; i < count; i++)
			shapes[i] = random_shape(rand, link);
		shapes[count - 1].unsignalled = false;
		if (g_rand_boolean(rand))
			transfer_chain(link, shapes, count);
		else
			transfer_singly(link, shapes, count);
	}
}

static const struct test tests[] = {
	TEST(mixed_requests_all_arrive, .variants = EVERY_TRANSPORT | BOTH_POSTS | BOTH_POLLS),
	TEST(mixed_requests_all_arrive, .variants = RC | UD | BOTH_POSTS | CQE_128 | EVERY_ISA),
};
TOPIC(random)
