/* An SRQ whose list of tags lets the adapter choose the buffer for each message. */
#include "harness/transfer.h"

#include <endian.h>
#include <infiniband/tm_types.h>

enum {
	TAGS = 8,
	OPERATIONS = 16,
	RECEIVES = 32,
	OPERATION_ID = 0x0b,
	APPLICATION_CONTEXT = 0x1234abcd
};

#define TAG 0x0123456789abcdefULL
#define WHOLE_TAG UINT64_MAX

struct tagged {
	struct ibv_tmh header;
	union {
		uint8_t body[PLAIN_LENGTH];
		struct ibv_rvh source; /* where a rendezvous has its body */
	};
};

/* A buffer in the tag list. Its address serves as the wr_id of its completion. */
struct entry {
	struct region region;
	struct ibv_ops_wr wr;
};

struct outcome {
	struct ibv_wc wc;
	struct ibv_wc_tm_info info;
};

static struct ibv_srq_init_attr_ex list_attr(void)
{
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = 255,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_TM_INFO,
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = RECEIVES, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
			     IBV_SRQ_INIT_ATTR_TM,
		.srq_type = IBV_SRQT_TM,
		.pd = far.pd,
		.tm_cap = { .max_num_tags = TAGS, .max_ops = OPERATIONS },
	};

	require(far.device_attr.tm_caps.flags & IBV_TM_CAP_RC, "tag matching");
	attr.cq = ibv_cq_ex_to_cq(OWN(ibv_create_cq_ex(far.context, &cq_attr)));
	return attr;
}

static struct link *open_link(void)
{
	struct ibv_srq_init_attr_ex attr = list_attr();

	return LINK_OPEN(.to.cq = attr.cq, .to.srq = OWN(ibv_create_srq_ex(far.context, &attr)));
}

static struct outcome next_outcome(struct link *link)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)link->to.cq;
	struct outcome outcome;

	start_poll(cq);
	outcome.wc = cq_read_current(cq);
	ibv_wc_read_tm_info(cq, &outcome.info);
	ibv_end_poll(cq);
	return outcome;
}

/* Returns the flags of the operation's completion. */
static unsigned int operate(struct link *link, struct ibv_ops_wr *wr, enum ibv_wc_opcode opcode,
			    enum ibv_wc_status status)
{
	struct ibv_ops_wr *unposted;
	struct ibv_wc wc;

	wr->wr_id = OPERATION_ID + opcode;
	wr->flags |= IBV_OPS_SIGNALED;
	MUST(ibv_post_srq_ops(link->to.srq, wr, &unposted));
	wc = expect_completion(link->to.cq, wr->wr_id, status);
	if (status == IBV_WC_SUCCESS)
		assert_int_equal(wc.opcode, opcode);
	return wc.wc_flags;
}

static struct entry *new_entry(struct link *link, uint64_t tag, uint64_t mask)
{
	struct entry *entry = OWN_ARRAY(struct entry, 1);

	region_take(&entry->region, &link->to, PLAIN_LENGTH, 1);
	entry->wr = (struct ibv_ops_wr){
		.opcode = IBV_WR_TAG_ADD,
		.tm.add = { (uintptr_t)entry, entry->region.sges, 1, tag, mask },
	};
	return entry;
}

static struct entry *add(struct link *link, uint64_t tag, uint64_t mask)
{
	struct entry *entry = new_entry(link, tag, mask);

	assert_int_equal(operate(link, &entry->wr, IBV_WC_TM_ADD, IBV_WC_SUCCESS), 0);
	return entry;
}

static void remove_entry(struct link *link, const struct entry *entry, enum ibv_wc_status status)
{
	struct ibv_ops_wr wr = { .opcode = IBV_WR_TAG_DEL, .tm.handle = entry->wr.tm.handle };

	operate(link, &wr, IBV_WC_TM_DEL, status);
}

static void fill_body(void *body, uint64_t tag, uint32_t length)
{
	pattern_fill(body, length, tag + length);
}

static struct tagged *new_header(enum ibv_tmh_op opcode, uint64_t tag)
{
	struct tagged *tagged = OWN_ARRAY(struct tagged, 1);

	tagged->header =
		(struct ibv_tmh){ opcode, .app_ctx = htobe32(APPLICATION_CONTEXT), htobe64(tag) };
	return tagged;
}

static struct message *new_tagged(struct link *link, enum ibv_tmh_op opcode, uint64_t tag,
				  uint32_t length)
{
	struct tagged *tagged = new_header(opcode, tag);

	fill_body(tagged->body, tag, length);
	return message_new(link, SHAPE(SEND, sizeof(tagged->header) + length, .payload = tagged));
}

/* The match and the data may be reported together or one after the other. */
static void expect_filled(struct link *link, const struct entry *entry, uint64_t tag,
			  uint32_t length)
{
	struct outcome outcome = next_outcome(link);
	uint8_t body[PLAIN_LENGTH];

	assert_true(outcome.wc.wc_flags & IBV_WC_TM_MATCH);
	assert_int_equal(outcome.wc.wr_id, (uintptr_t)entry);
	assert_int_equal(outcome.info.tag, tag);
	assert_int_equal(outcome.info.priv, APPLICATION_CONTEXT);
	if (!(outcome.wc.wc_flags & IBV_WC_TM_DATA_VALID))
		outcome = next_outcome(link);

	assert_int_equal(outcome.wc.status, IBV_WC_SUCCESS);
	assert_int_equal(outcome.wc.opcode, IBV_WC_TM_RECV);
	assert_int_equal(outcome.wc.wr_id, (uintptr_t)entry);
	assert_true(outcome.wc.wc_flags & IBV_WC_TM_DATA_VALID);
	assert_int_equal(outcome.wc.byte_len, length);
	fill_body(body, tag, length);
	region_expect(&entry->region, body, length);
}

static void send_alone(struct message *message)
{
	messages_post_sends(message, 1);
	messages_expect_sent(message, 1);
}

static void expect_match(struct link *link, const struct entry *entry, uint64_t tag,
			 uint32_t length)
{
	send_alone(new_tagged(link, IBV_TMH_EAGER, tag, length));
	expect_filled(link, entry, tag, length);
}

/* The whole message, with its header, goes to an ordinary receive. */
static void expect_no_match(struct message *message, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc;

	messages_deliver_unpolled(message, 1);
	wc = expect_completion(message->link->to.cq, message->receive_wr.wr_id, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, opcode);
	assert_int_equal(wc.wc_flags & IBV_WC_TM_MATCH, 0);
	assert_int_equal(wc.byte_len, message->shape.length);
	region_expect(&message->landing, message->shape.payload, message->shape.length);
}

static void expect_unexpected(struct link *link, uint64_t tag)
{
	expect_no_match(new_tagged(link, IBV_TMH_EAGER, tag, SHORT_LENGTH), IBV_WC_TM_RECV);
}

static void a_match_puts_the_body_in_its_buffer(void)
{
	const uint32_t lengths[] = { 0, 1, 16, 32, 48, 64, 65, PLAIN_LENGTH };
	struct link *link = open_link();

	FOR_EACH(length, lengths)
		expect_match(link, add(link, TAG, WHOLE_TAG), TAG, *length);
}

static void an_entry_may_have_no_buffer(void)
{
	struct link *link = open_link();
	struct entry *entry = new_entry(link, TAG, WHOLE_TAG);

	entry->wr.tm.add.num_sge = 0;
	operate(link, &entry->wr, IBV_WC_TM_ADD, IBV_WC_SUCCESS);
	expect_match(link, entry, TAG, 0);
}

static void the_oldest_entry_that_fits_under_its_mask_matches(void)
{
	struct link *link = open_link();
	struct entry *other = add(link, ~TAG, WHOLE_TAG);
	struct entry *loose = add(link, TAG & ~0xffULL, ~0xffULL);
	struct entry *exact = add(link, TAG, WHOLE_TAG);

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
	struct link *link = open_link();
	struct entry *entry = add(link, TAG, WHOLE_TAG);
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
	struct link *link = open_link();
	struct entry *entry = add(link, TAG, WHOLE_TAG);
	const struct ibv_sge source = buffer_sge(link->from.buffer, 0, PLAIN_LENGTH + 1);
	const struct shape headers = rendezvous_headers(link, IBV_TMH_RNDV, &source);

	send_alone(message_new(link, headers));
	expect_completion(link->to.cq, (uintptr_t)entry, IBV_WC_TM_RNDV_INCOMPLETE);
	region_expect(&entry->region, headers.payload, headers.length);
}

static void an_untagged_message_takes_an_ordinary_receive(void)
{
	struct link *link = open_link();
	struct entry *entry = add(link, TAG, WHOLE_TAG);

	expect_no_match(new_tagged(link, IBV_TMH_NO_TAG, TAG, PLAIN_LENGTH), IBV_WC_TM_NO_TAG);
	expect_match(link, entry, TAG, PLAIN_LENGTH);
}

static void an_entry_added_behind_an_unexpected_message_needs_a_sync(void)
{
	struct link *link = open_link();
	struct entry *entry = new_entry(link, TAG, WHOLE_TAG);
	struct ibv_ops_wr sync = { .opcode = IBV_WR_TAG_SYNC,
				   .flags = IBV_OPS_TM_SYNC,
				   .tm.unexpected_cnt = 1 };

	expect_unexpected(link, ~TAG);
	assert_int_equal(operate(link, &entry->wr, IBV_WC_TM_ADD, IBV_WC_SUCCESS),
			 IBV_WC_TM_SYNC_REQ);
	operate(link, &sync, IBV_WC_TM_SYNC, IBV_WC_SUCCESS);
	expect_match(link, entry, TAG, PLAIN_LENGTH);
}

static void a_removed_entry_no_longer_matches(void)
{
	struct link *link = open_link();
	struct entry *entry = add(link, TAG, WHOLE_TAG);

	remove_entry(link, entry, IBV_WC_SUCCESS);
	expect_unexpected(link, TAG);
	region_expect_blank(&entry->region);
}

static void removing_an_entry_that_has_matched_fails(void)
{
	struct link *link = open_link();
	struct entry *entry = add(link, TAG, WHOLE_TAG);
	struct message *message = new_tagged(link, IBV_TMH_EAGER, TAG, SHORT_LENGTH);
	struct ibv_ops_wr wr = { .wr_id = OPERATION_ID,
				 .opcode = IBV_WR_TAG_DEL,
				 .flags = IBV_OPS_SIGNALED,
				 .tm.handle = entry->wr.tm.handle },
			  *unposted;

	send_alone(message);
	MUST(ibv_post_srq_ops(link->to.srq, &wr, &unposted));
	expect_completion(link->to.cq, (uintptr_t)entry, IBV_WC_SUCCESS);
	expect_completion(link->to.cq, OPERATION_ID, IBV_WC_TM_ERR);
}

/* All but the last entry of a lap are added unsignalled, and half are removed rather than matched.
 */
static void fill_and_empty_the_list(struct link *link)
{
	struct entry *entries[TAGS];
	struct ibv_ops_wr *unposted;

	for (int lap = 0; lap < 10; lap++) {
		struct entry *extra = new_entry(link, TAG, WHOLE_TAG);

		for (int i = 0; i < TAGS - 1; i++) {
			entries[i] = new_entry(link, TAG + i, WHOLE_TAG);
			MUST(ibv_post_srq_ops(link->to.srq, &entries[i]->wr, &unposted));
		}
		entries[TAGS - 1] = add(link, TAG + TAGS - 1, WHOLE_TAG);
		assert_int_equal(ibv_post_srq_ops(link->to.srq, &extra->wr, &unposted), ENOMEM);
		assert_ptr_equal(unposted, &extra->wr);

		for (int i = TAGS - 1; i >= 0; i--)
			if ((i + lap) % 2)
				remove_entry(link, entries[i], IBV_WC_SUCCESS);
			else
				expect_match(link, entries[i], TAG + i, SHORT_LENGTH);
	}
}

static void the_list_holds_its_capacity_lap_after_lap(void)
{
	fill_and_empty_the_list(open_link());
}

static void an_unsignalled_removal_frees_its_entry(void)
{
	struct link *link = open_link();
	struct ibv_ops_wr wr = { .opcode = IBV_WR_TAG_DEL }, *unposted;
	struct ibv_ops_wr sync = { .opcode = IBV_WR_TAG_SYNC };

	wr.tm.handle = add(link, TAG, WHOLE_TAG)->wr.tm.handle;
	MUST(ibv_post_srq_ops(link->to.srq, &wr, &unposted));
	operate(link, &sync, IBV_WC_TM_SYNC, IBV_WC_SUCCESS);
	fill_and_empty_the_list(link);
}

/* The completion is the SRQ's, so destroying the QP does not discard it. */
static void a_match_outlives_its_qp(void)
{
	struct link *link = open_link(),
		    *victim = LINK_OPEN(.to.cq = link->to.cq, .to.srq = link->to.srq);
	struct entry *entry = add(link, TAG, WHOLE_TAG);

	send_alone(new_tagged(victim, IBV_TMH_EAGER, TAG, SHORT_LENGTH));
	release(victim->to.qp);
	expect_filled(link, entry, TAG, SHORT_LENGTH);
	fill_and_empty_the_list(link);
}

static void a_list_must_have_a_size_that_the_adapter_allows(void)
{
	struct ibv_srq_init_attr_ex attr = list_attr();

	attr.tm_cap.max_num_tags = far.device_attr.tm_caps.max_num_tags + 1;
	assert_refused(ibv_create_srq_ex(far.context, &attr), EINVAL);
	attr.tm_cap = (struct ibv_tm_cap){ TAGS, .max_ops = 0 };
	assert_refused(ibv_create_srq_ex(far.context, &attr), EINVAL);
}

static void a_stale_handle_does_not_harm_the_list(void)
{
	struct link *link = open_link();
	struct entry *entry = add(link, TAG, WHOLE_TAG);

	expect_match(link, entry, TAG, SHORT_LENGTH);
	remove_entry(link, entry, IBV_WC_TM_ERR);
	fill_and_empty_the_list(link);
}

static void expect_operation_refused(struct ibv_srq *srq, struct ibv_ops_wr *wr)
{
	struct ibv_ops_wr *unposted = NULL;

	assert_int_equal(ibv_post_srq_ops(srq, wr, &unposted), EINVAL);
	assert_ptr_equal(unposted, wr);
}

static void a_plain_srq_has_no_list(void)
{
	struct link *link = LINK_OPEN();

	expect_operation_refused(link->to.srq, &new_entry(link, TAG, WHOLE_TAG)->wr);
}

static void an_operation_that_cannot_be_valid_is_refused(void)
{
	struct link *link = open_link();
	struct entry *wide = new_entry(link, TAG, WHOLE_TAG);
	struct ibv_ops_wr wrs[] = {
		{ .opcode = IBV_WR_TAG_SYNC + 1 },

		{ .opcode = IBV_WR_TAG_DEL, .tm.handle = UINT32_MAX },
	};

	wide->wr.tm.add.num_sge = 2;
	expect_operation_refused(link->to.srq, &wide->wr);
	wide->wr.tm.add.num_sge = 1;
	wide->region.sges[0].length = TWO_GIB;
	expect_operation_refused(link->to.srq, &wide->wr);
	FOR_EACH(wr, wrs)
		expect_operation_refused(link->to.srq, wr);
	expect_match(link, add(link, TAG, WHOLE_TAG), TAG, PLAIN_LENGTH);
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
	TEST(a_removed_entry_no_longer_matches, .variants = VIA_CQ_EX),
	TEST(removing_an_entry_that_has_matched_fails, .variants = VIA_CQ_EX),
	TEST(the_list_holds_its_capacity_lap_after_lap, .variants = VIA_CQ_EX),
	TEST(an_unsignalled_removal_frees_its_entry, .variants = VIA_CQ_EX),
	TEST(a_match_outlives_its_qp, .variants = VIA_CQ_EX),
	TEST(a_list_must_have_a_size_that_the_adapter_allows,
	     .stock_differs = "it accepts a list that takes no operations",
	     .explains = { "max_num_tags is*it must be from 1 to", "max_ops is 0" }),
	TEST(a_stale_handle_does_not_harm_the_list, .variants = VIA_CQ_EX,
	     .stock_differs = "it frees the entry twice"),
	TEST(a_plain_srq_has_no_list, .variants = RC_SRQ,
	     .explains = { "takes no list operations" }),
	TEST(an_operation_that_cannot_be_valid_is_refused, .variants = VIA_CQ_EX,
	     .stock_differs = "it checks neither the handle nor the SGE count",
	     .explains = { "a tag's num_sge is 2", "tm.handle is 4294967295",
			   "operation's opcode is", "SGE has length 2147483648" }),
};
/* The QP through which a provider edits the list is addressed by LID. */
TOPIC(tag_matching, .link_layer = IBV_LINK_LAYER_INFINIBAND)
