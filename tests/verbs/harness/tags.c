/* Sets up tag matching, edits the list and checks where tagged messages land. */
#include "harness/tags.h"

#include <endian.h>

struct outcome {
	struct ibv_wc wc;
	struct ibv_wc_tm_info info;
};

struct ibv_srq_init_attr_ex matching_srq_attr(void)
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

struct link *open_matching_link(void)
{
	struct ibv_srq_init_attr_ex attr = matching_srq_attr();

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

unsigned int operate_on_list(struct link *link, struct ibv_ops_wr *wr, enum ibv_wc_opcode opcode,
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

struct entry *new_entry(struct link *link, uint64_t tag, uint64_t mask)
{
	struct entry *entry = OWN_ARRAY(struct entry, 1);

	region_take(&entry->region, &link->to, PLAIN_LENGTH, 1);
	entry->wr = (struct ibv_ops_wr){
		.opcode = IBV_WR_TAG_ADD,
		.tm.add = { (uintptr_t)entry, entry->region.sges, 1, tag, mask },
	};
	return entry;
}

struct entry *add_entry(struct link *link, uint64_t tag, uint64_t mask)
{
	struct entry *entry = new_entry(link, tag, mask);

	assert_int_equal(operate_on_list(link, &entry->wr, IBV_WC_TM_ADD, IBV_WC_SUCCESS), 0);
	return entry;
}

void remove_entry(struct link *link, const struct entry *entry, enum ibv_wc_status status)
{
	struct ibv_ops_wr wr = { .opcode = IBV_WR_TAG_DEL, .tm.handle = entry->wr.tm.handle };

	operate_on_list(link, &wr, IBV_WC_TM_DEL, status);
}

void fill_body(void *body, uint64_t tag, uint32_t length)
{
	pattern_fill(body, length, tag + length);
}

struct tagged *new_header(enum ibv_tmh_op opcode, uint64_t tag)
{
	struct tagged *tagged = OWN_ARRAY(struct tagged, 1);

	tagged->header =
		(struct ibv_tmh){ opcode, .app_ctx = htobe32(APPLICATION_CONTEXT), htobe64(tag) };
	return tagged;
}

struct message *new_tagged(struct link *link, enum ibv_tmh_op opcode, uint64_t tag, uint32_t length)
{
	struct tagged *tagged = new_header(opcode, tag);

	fill_body(tagged->body, tag, length);
	return message_new(link, SHAPE(SEND, sizeof(tagged->header) + length, .payload = tagged));
}

void expect_filled(struct link *link, const struct entry *entry, uint64_t tag, uint32_t length)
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

void send_alone(struct message *message)
{
	messages_post_sends(message, 1);
	messages_expect_sent(message, 1);
}

void expect_match(struct link *link, const struct entry *entry, uint64_t tag, uint32_t length)
{
	send_alone(new_tagged(link, IBV_TMH_EAGER, tag, length));
	expect_filled(link, entry, tag, length);
}

void expect_no_match(struct message *message, enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc;

	messages_deliver_unpolled(message, 1);
	wc = expect_completion(message->link->to.cq, message->receive_wr.wr_id, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, opcode);
	assert_int_equal(wc.wc_flags & IBV_WC_TM_MATCH, 0);
	assert_int_equal(wc.byte_len, message->shape.length);
	region_expect(&message->landing, message->shape.payload, message->shape.length);
}

void expect_unexpected(struct link *link, uint64_t tag)
{
	expect_no_match(new_tagged(link, IBV_TMH_EAGER, tag, SHORT_LENGTH), IBV_WC_TM_RECV);
}
