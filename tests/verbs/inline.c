/* Data that is copied into the request when it is posted. */
#include "harness/transfer.h"

#include <unistd.h>

enum {
	LARGE_INLINE = 256,
	BURST = 64
};

static void transfer_each_length(struct link *link, enum ibv_wr_opcode opcode, int pieces)
{
	struct shape shapes[BURST];

	for (uint32_t length = 0; length <= link->from.cap.max_inline_data;) {
		int count = 0;

		while (count < BURST && length <= link->from.cap.max_inline_data)
			shapes[count++] = (struct shape){ opcode, length++, pieces,
							  .flags = IBV_SEND_INLINE };
		transfer_singly(link, shapes, count);
	}
}

static void each_length_up_to_the_limit(void)
{
	struct link *link = LINK_OPEN(.cap.max_inline_data = LARGE_INLINE);

	transfer_each_length(link, IBV_WR_SEND, 1);
	if (opcode_suits_variant(IBV_WR_RDMA_WRITE))
		transfer_each_length(link, IBV_WR_RDMA_WRITE, 1);
}

/* The shortest lengths leave some pieces empty. */
static void pieces_are_joined_in_order(void)
{
	struct link *link = LINK_OPEN();

	for (int pieces = 2; pieces <= 4; pieces++)
		transfer_each_length(link, IBV_WR_SEND_WITH_IMM, pieces);
}

static void the_limit_applies_to_each_request_of_a_chain(void)
{
	struct link *link = LINK_OPEN();
	struct shape full = SHAPE(SEND, link->from.cap.max_inline_data, .flags = IBV_SEND_INLINE);

	transfer_many(link, full, 8, 8);
}

/* With no receive posted the send cannot run, so a late copy would take the overwritten bytes. */
static void the_source_is_free_once_posted(void)
{
	struct link *link = LINK_OPEN();
	struct message *message =
		message_new(link, SHAPE(SEND, SHORT_LENGTH, .flags = IBV_SEND_INLINE));

	messages_post_sends(message, 1);
	buffer_blank(link->from.buffer);
	messages_post_receives(message, 1);
	messages_expect(message, 1);
}

/* A vectorised copy must not read past either end of its source, which needs no key. */
static void the_source_may_touch_an_inaccessible_page(void)
{
	struct link *link = LINK_OPEN();
	struct buffer *page = OWN(buffer_create(near.pd, getpagesize(), 0));

	for (uint32_t length = 1; length <= link->from.cap.max_inline_data; length++) {
		struct message *pair =
			messages_new(link, SHAPE(SEND, length, .flags = IBV_SEND_INLINE), 2);

		for (int i = 0; i < 2; i++) {
			uint8_t *source = page->bytes + (i ? page->size - length : 0);

			region_read(&pair[i].local, source, length);
			pair[i].local.sges[0] =
				(struct ibv_sge){ (uintptr_t)source, .length = length };
		}
		messages_deliver(pair, 2);
	}
}

static const struct test tests[] = {
	TEST(each_length_up_to_the_limit, .variants = EVERY_QP_TYPE | BOTH_POSTS | EVERY_ISA),
	TEST(each_length_up_to_the_limit, .variants = RC | BOTH_POSTS | PLAIN_DOORBELL),
	TEST(pieces_are_joined_in_order, .variants = RC | UD | BOTH_POSTS | EVERY_ISA),
	TEST(the_limit_applies_to_each_request_of_a_chain, .variants = EVERY_QP_TYPE | BOTH_POSTS),
	TEST(the_source_is_free_once_posted, .variants = RELIABLE | BOTH_POSTS),
	TEST(the_source_may_touch_an_inaccessible_page, .variants = BOTH_POSTS | EVERY_ISA),
};
TOPIC(inline)
