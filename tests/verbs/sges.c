/* Scatter/gather lists of every length, and with empty entries. */
#include "harness/transfer.h"

enum {
	MANY_SGES = 16,
	ENTRIES = 3
};

static struct link *open_wide_link(void)
{
	return LINK_OPEN(.cap = { .max_send_sge = MANY_SGES, .max_recv_sge = MANY_SGES });
}

static void each_count_gathers_and_scatters(void)
{
	struct link *link = open_wide_link();
	struct shape shapes[MANY_SGES];

	FOR_EACH_OPCODE(opcode) {
		if (opcode_is_atomic(opcode))
			continue;
		for (int i = 0; i < MANY_SGES; i++)
			shapes[i] = (struct shape){ opcode, PLAIN_LENGTH + i, .pieces = 1 + i,
						    .receive_pieces = MANY_SGES - i };
		transfer_singly(link, shapes, MANY_SGES);
	}
}

/* A slot that held a long list must end a short one, or the adapter would use the old entries. */
static void a_short_receive_list_ends_where_it_should(void)
{
	struct link *link = LINK_OPEN(.cap = { .max_recv_wr = 4, .max_recv_sge = 4 });
	struct message *message;

	transfer_many(link, SHAPE(SEND, PLAIN_LENGTH, .receive_pieces = 4), 32, 4);
	message = message_new(link, SHAPE(SEND, PLAIN_LENGTH, .exact_receive = true));
	message->landing.sges[0].length--;
	messages_post(message, 1);
	expect_completion(link->to.cq, message->receive_wr.wr_id, IBV_WC_LOC_LEN_ERR);
}

/* Copies a list of ENTRIES - 1 entries, with an empty one, whose key is no key, at `position`. */
static struct ibv_sge *with_empty_entry(const struct ibv_sge *sges, int position)
{
	struct ibv_sge *longer = OWN_ARRAY(struct ibv_sge, ENTRIES);

	for (int i = 0; i < ENTRIES - 1; i++)
		longer[i + (i >= position)] = sges[i];
	return longer;
}

static void an_empty_gather_entry_adds_nothing(void)
{
	struct link *link = LINK_OPEN();

	FOR_EACH_OPCODE(opcode) {
		if (opcode_is_atomic(opcode))
			continue;
		for (int position = 0; position < ENTRIES; position++) {
			struct shape shape = { opcode, PLAIN_LENGTH, .pieces = ENTRIES - 1 };
			struct message *message = message_new(link, shape);

			message->wr.sg_list = with_empty_entry(message->local.sges, position);
			message->wr.num_sge = ENTRIES;
			messages_deliver(message, 1);
		}
		transfer(link, (struct shape){ opcode, .length = 0, .pieces = 1 });
		transfer(link, (struct shape){ opcode, .length = 0, .pieces = ENTRIES });
	}
}

static void an_empty_scatter_entry_takes_nothing(void)
{
	const uint32_t lengths[] = { SHORT_LENGTH, PLAIN_LENGTH };
	struct link *link = LINK_OPEN();

	FOR_EACH(length, lengths) {
		for (int position = 0; position < ENTRIES; position++) {
			struct message *message = message_new(
				link, SHAPE(SEND, *length, .receive_pieces = ENTRIES - 1));

			message->receive_wr.sg_list =
				with_empty_entry(message->landing.sges, position);
			message->receive_wr.num_sge = ENTRIES;
			messages_deliver(message, 1);
		}
	}
}

/* Signalled, the result arrives in the CQE. Unsignalled, the adapter puts it in place. */
static void fetch_into_list(struct link *link, struct shape atomic, uint32_t spare_length)
{
	struct message *messages = OWN_ARRAY(struct message, 2);
	struct ibv_sge *sges = OWN_ARRAY(struct ibv_sge, ENTRIES);
	struct region spare;

	message_init(&messages[0], link, atomic);
	message_init(&messages[1], link, PLAIN_READ);
	region_take(&spare, &link->from, ATOMIC_BYTES + spare_length, 1);
	memcpy(sges, messages->local.sges, messages->wr.num_sge * sizeof(*sges));
	sges[messages->wr.num_sge] = spare.sges[0];
	sges[messages->wr.num_sge++].length = spare_length;
	messages->wr.sg_list = sges;
	messages_deliver(messages, 2);
	message_check_one_sided(messages);
	region_expect_blank(&spare);
}

static void an_atomic_fills_the_start_of_a_list(void)
{
	const uint32_t spare_lengths[] = { 0, 1, ATOMIC_BYTES, PLAIN_LENGTH };
	/* Only ibv_wr_* passes lengths on, and so can split the result. */
	const int most_pieces = variant_has(VIA_WR) ? ENTRIES - 1 : 1;
	struct link *link = LINK_OPEN();

	FOR_EACH_OPCODE(opcode) {
		for (int pieces = 1; opcode_is_atomic(opcode) && pieces <= most_pieces; pieces++) {
			FOR_EACH(spare, spare_lengths) {
				struct shape atomic = { opcode, .pieces = pieces };

				fetch_into_list(link, atomic, *spare);
				atomic.unsignalled = true;
				fetch_into_list(link, atomic, *spare);
			}
		}
	}
}

static const struct test tests[] = {
	TEST(each_count_gathers_and_scatters, .variants = EVERY_TRANSPORT | BOTH_POSTS | EVERY_ISA),
	TEST(a_short_receive_list_ends_where_it_should, .variants = RC | RC_SRQ | EVERY_ISA,
	     .explains = { "RECV*local length error" }),
	TEST(an_empty_gather_entry_adds_nothing,
	     .variants = EVERY_QP_TYPE | BOTH_POSTS | EVERY_ISA),
	TEST(an_atomic_fills_the_start_of_a_list,
	     .variants = RELIABLE | BOTH_POSTS | BOTH_POLLS | EVERY_ISA),
	TEST(an_empty_scatter_entry_takes_nothing, .variants = OWN_RECEIVES | EVERY_ISA),
	TEST(an_empty_scatter_entry_takes_nothing, .variants = SHARED_RECEIVES | EVERY_ISA,
	     .stock_differs = "on an SRQ it passes on a count of 0, which means 2 GiB"),
};
TOPIC(sges)
