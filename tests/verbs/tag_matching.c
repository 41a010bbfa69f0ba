/* An SRQ whose list of tags lets the adapter choose the buffer for each message. */
#include "harness/tags.h"

#include <endian.h>

static void a_match_puts_the_body_in_its_buffer(void)
{
	const uint32_t lengths[] = { 0, 1, 16, 32, 48, 64, 65, PLAIN_LENGTH };
	struct link *link = open_matching_link();

	FOR_EACH(length, lengths)
		expect_match(link, add_entry(link, TAG, WHOLE_TAG), TAG, *length);
}

static void an_entry_may_have_no_buffer(void)
{
	struct link *link = open_matching_link();
	struct entry *entry = new_entry(link, TAG, WHOLE_TAG);

	entry->wr.tm.add.num_sge = 0;
	operate_on_list(link, &entry->wr, IBV_WC_TM_ADD, IBV_WC_SUCCESS);
	expect_match(link, entry, TAG, 0);
}

static void the_oldest_entry_that_fits_under_its_mask_matches(void)
{
	struct link *link = open_matching_link();
	struct entry *other = add_entry(link, ~TAG, WHOLE_TAG);
	struct entry *loose = add_entry(link, TAG & ~0xffULL, ~0xffULL);
	struct entry *exact = add_entry(link, TAG, WHOLE_TAG);

	expect_match(link, loose, TAG, PLAIN_LENGTH);
	expect_match(link, exact, TAG, PLAIN_LENGTH);
	expect_match(link, other, ~TAG, PLAIN_LENGTH);
}

/* The headers that name memory on the sender, for the receiver to read. */
static struct shape rendezvous_headers(struct link *link, enum ibv_tmh_op opcode,
				       const struct ibv_sge *source)
{
	struct tagged *tagged = new_header(opcode, TAG);

	tagged->source =
		(struct ibv_rvh){ htobe64(source->addr), htobe32(link->from.buffer->mr->rkey),
				  htobe32(source->length) };
	return SHAPE(SEND, sizeof(tagged->header) + sizeof(tagged->source), .payload = tagged);
}

static void the_adapter_reads_a_rendezvous_and_tells_the_sender(void)
{
	struct link *link = open_matching_link();
	struct entry *entry = add_entry(link, TAG, WHOLE_TAG);
	struct message *announcement, *finished;
	struct region source;

	region_take(&source, &link->from, PLAIN_LENGTH, 1);
	fill_body((void *)(uintptr_t)source.sges[0].addr, TAG, PLAIN_LENGTH);
	finished =
		message_new(link_reverse(link), rendezvous_headers(link, IBV_TMH_FIN, source.sges));
	messages_post_receives(finished, 1);
	announcement = message_new(link, rendezvous_headers(link, IBV_TMH_RNDV, source.sges));
	announcement->wr.send_flags = 0; /* so that the answer is the sender's only completion */
	messages_post_sends(announcement, 1);
	expect_filled(link, entry, TAG, PLAIN_LENGTH);
	messages_expect_arrived(finished, 1);
}

static void a_rendezvous_too_long_for_its_buffer_is_left_to_software(void)
{
	struct link *link = open_matching_link();
	struct entry *entry = add_entry(link, TAG, WHOLE_TAG);
	const struct ibv_sge source = buffer_sge(link->from.buffer, 0, PLAIN_LENGTH + 1);
	const struct shape headers = rendezvous_headers(link, IBV_TMH_RNDV, &source);

	send_alone(message_new(link, headers));
	expect_completion(link->to.cq, (uintptr_t)entry, IBV_WC_TM_RNDV_INCOMPLETE);
	region_expect(&entry->region, headers.payload, headers.length);
}

static void an_untagged_message_takes_an_ordinary_receive(void)
{
	struct link *link = open_matching_link();
	struct entry *entry = add_entry(link, TAG, WHOLE_TAG);

	expect_no_match(new_tagged(link, IBV_TMH_NO_TAG, TAG, PLAIN_LENGTH), IBV_WC_TM_NO_TAG);
	expect_match(link, entry, TAG, PLAIN_LENGTH);
}

static void an_entry_added_behind_an_unexpected_message_needs_a_sync(void)
{
	struct link *link = open_matching_link();
	struct entry *entry = new_entry(link, TAG, WHOLE_TAG);
	struct ibv_ops_wr sync = { .opcode = IBV_WR_TAG_SYNC,
				   .flags = IBV_OPS_TM_SYNC,
				   .tm.unexpected_cnt = 1 };

	expect_unexpected(link, ~TAG);
	assert_int_equal(operate_on_list(link, &entry->wr, IBV_WC_TM_ADD, IBV_WC_SUCCESS),
			 IBV_WC_TM_SYNC_REQ);
	operate_on_list(link, &sync, IBV_WC_TM_SYNC, IBV_WC_SUCCESS);
	expect_match(link, entry, TAG, PLAIN_LENGTH);
}

static const struct test tests[] = {
	TEST(a_match_puts_the_body_in_its_buffer,
	     .variants = VIA_CQ_EX | BOTH_CQE_SIZES | BOTH_DOORBELLS),
	TEST(an_entry_may_have_no_buffer, .variants = VIA_CQ_EX),
	TEST(the_oldest_entry_that_fits_under_its_mask_matches, .variants = VIA_CQ_EX),
	TEST(the_adapter_reads_a_rendezvous_and_tells_the_sender, .variants = VIA_CQ_EX),
	TEST(a_rendezvous_too_long_for_its_buffer_is_left_to_software, .variants = VIA_CQ_EX),
	TEST(an_untagged_message_takes_an_ordinary_receive, .variants = VIA_CQ_EX),
	TEST(an_entry_added_behind_an_unexpected_message_needs_a_sync,
	     .variants = VIA_CQ_EX | BOTH_CQE_SIZES),
};
TOPIC(tag_matching, .link_layer = IBV_LINK_LAYER_INFINIBAND)
