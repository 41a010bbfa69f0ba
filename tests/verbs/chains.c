/* Chains of requests, selective signalling, and polls that take several completions. */
#include "harness/transfer.h"

enum {
	DEPTH = 32
};

static void chains_of_each_length(void)
{
	struct link *link = LINK_OPEN();

	for (int length = 1; length <= DEPTH; length++)
		messages_deliver(messages_new(link, PLAIN_SEND, length), length);
}

/* Each opcode follows each other one, so that nothing of a request can leak into the next. */
static void opcodes_mix_in_a_chain(void)
{
	struct link *link = LINK_OPEN();

	FOR_EACH_OPCODE(first) {
		struct shape shapes[DEPTH];
		int count = 0;

		FOR_EACH_OPCODE(second) {
			shapes[count++] =
				(struct shape){ first, SHORT_LENGTH, .unsignalled = true,
						.flags = opcode_pushes(first) ? IBV_SEND_INLINE
									      : 0 };
			shapes[count++] = (struct shape){ second, .length = PLAIN_LENGTH };
		}
		transfer_chain(link, shapes, count);
	}
}

static void only_signalled_requests_complete(void)
{
	struct link *link = LINK_OPEN();
	struct shape shapes[DEPTH];

	for (int period = 1; period <= DEPTH; period *= 2) {
		for (int i = 0; i < DEPTH; i++)
			shapes[i] = SHAPE(SEND, PLAIN_LENGTH, .unsignalled = (i + 1) % period);
		transfer_chain(link, shapes, DEPTH);
		transfer_singly(link, shapes, DEPTH);
	}
}

static void a_qp_can_signal_every_request(void)
{
	struct link *link = LINK_OPEN(.signal_all = true);

	FOR_EACH_OPCODE(opcode)
		transfer_many(link, (struct shape){ opcode, .length = PLAIN_LENGTH }, 4, 4);
}

static void a_poll_takes_no_more_than_it_was_asked_for(void)
{
	enum {
		ASKED = 3,
		COUNT = 4 * ASKED
	};
	struct link *link = LINK_OPEN();
	struct message *messages = messages_new(link, PLAIN_SEND, COUNT);
	struct ibv_wc wcs[ASKED + 1];

	messages_post(messages, COUNT);
	messages_expect_sent(messages, COUNT);
	memset(wcs, BLANK, sizeof(wcs));
	assert_int_equal(ibv_poll_cq(link->to.cq, 0, wcs), 0);
	assert_int_equal(blank_span(wcs, sizeof(wcs)), sizeof(wcs));

	for (int i = 0; i < COUNT; i++) {
		if (i % ASKED == 0)
			cq_wait(link->to.cq, POLL_CQ, ASKED, wcs);
		/* By now this thread has the queue's lock to itself, and more are waiting. */
		assert_int_equal(ibv_poll_cq(link->to.cq, 0, &wcs[ASKED]), 0);
		message_check_received(&messages[i], &wcs[i % ASKED]);
		assert_int_equal(blank_span(&wcs[ASKED], sizeof(*wcs)), sizeof(*wcs));
	}
}

static const struct test tests[] = {
	TEST(chains_of_each_length, .variants = EVERY_TRANSPORT | BOTH_POSTS),
	TEST(opcodes_mix_in_a_chain, .variants = EVERY_QP_TYPE | BOTH_POSTS | EVERY_ISA),
	TEST(only_signalled_requests_complete, .variants = EVERY_QP_TYPE | BOTH_POSTS | BOTH_POLLS),
	TEST(a_qp_can_signal_every_request, .variants = EVERY_QP_TYPE | BOTH_POSTS),
	TEST(a_poll_takes_no_more_than_it_was_asked_for, .variants = BOTH_CQE_SIZES | EVERY_ISA),
};
TOPIC(chains)
