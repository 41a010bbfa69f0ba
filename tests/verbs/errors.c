/* Requests that only the adapter can find wrong: their status, and what becomes of the QP. */
#include "harness/transfer.h"

enum {
	BEHIND = 3,
	SHORT_ACK_TIMEOUT = 8
};

/*
 * The bad request is unsignalled, and must complete all the same. Those behind it are flushed, and
 * the link works again after a reset.
 */
static void expect_failure(struct message *bad, enum ibv_wc_status status)
{
	struct link *link = bad->link;
	struct message *behind = messages_new(link, SHAPE(SEND, .unsignalled = true), BEHIND);
	struct ibv_wc wc;

	bad->wr.send_flags &= ~IBV_SEND_SIGNALED;
	bad->wr.next = messages_chain(behind, BEHIND);
	post_send(&link->from, &bad->wr);
	wc = expect_completion(link->from.cq, bad->wr.wr_id, status);
	assert_int_equal(wc.qp_num, link->from.qp->qp_num);
	messages_expect_flushed(behind, BEHIND);
	if (!variant_has(UC | UD))
		assert_int_equal(query_qp(link->from.qp).qp_state, IBV_QPS_ERR);
}

static void expect_recovery(struct link *link)
{
	link_restart(link);
	transfer(link, PLAIN_SEND);
}

static void expect_failure_and_recovery(struct message *bad, enum ibv_wc_status status)
{
	expect_failure(bad, status);
	expect_recovery(bad->link);
}

static uint32_t *remote_key(struct message *message)
{
	struct ibv_send_wr *wr = &message->wr;

	return opcode_is_atomic(wr->opcode) ? &wr->wr.atomic.rkey : &wr->wr.rdma.rkey;
}

static struct ibv_mr *register_again(const struct end *end, struct ibv_pd *pd, unsigned int access)
{
	return OWN(ibv_reg_mr(pd, end->buffer->bytes, end->buffer->size, access));
}

static void a_wrong_local_key(void)
{
	struct message *bad = message_new(LINK_OPEN(), SHAPE(SEND, PLAIN_LENGTH, .pieces = 2));

	bad->local.sges[1].lkey = wrong_key(bad->local.sges[1].lkey);
	expect_failure_and_recovery(bad, IBV_WC_LOC_PROT_ERR);
}

static void a_local_key_of_another_pd(void)
{
	struct link *link = LINK_OPEN();
	struct ibv_pd *other = OWN(ibv_alloc_pd(near.context));
	struct message *bad = message_new(link, SHAPE(RDMA_WRITE, .length = PLAIN_LENGTH));

	bad->local.sges[0].lkey = register_again(&link->from, other, FULL_ACCESS)->lkey;
	expect_failure_and_recovery(bad, IBV_WC_LOC_PROT_ERR);
}

static void a_source_beyond_its_region(void)
{
	struct link *link = LINK_OPEN();
	struct buffer *buffer = link->from.buffer;
	struct message *bad = message_new(link, SHAPE(RDMA_WRITE, .length = PLAIN_LENGTH));

	bad->local.sges[0] = buffer_sge(buffer, buffer->size - PLAIN_LENGTH + 1, PLAIN_LENGTH);
	expect_failure_and_recovery(bad, IBV_WC_LOC_PROT_ERR);
}

static void a_read_into_a_read_only_region(void)
{
	struct link *link = LINK_OPEN();
	struct message *bad = message_new(link, SHAPE(RDMA_READ, .length = PLAIN_LENGTH));

	bad->local.sges[0].lkey = register_again(&link->from, near.pd, 0)->lkey;
	expect_failure(bad, IBV_WC_LOC_PROT_ERR);
	region_expect_blank(&bad->local);
}

static void a_wrong_remote_key(void)
{
	struct link *link = LINK_OPEN();
	struct message *bad = message_new(link, SHAPE(RDMA_WRITE, .length = PLAIN_LENGTH));

	*remote_key(bad) = wrong_key(*remote_key(bad));
	expect_failure(bad, IBV_WC_REM_ACCESS_ERR);
	region_expect_blank(&bad->remote);
	expect_async_event(&far, IBV_EVENT_QP_ACCESS_ERR, link->to.qp);
	assert_int_equal(query_qp(link->to.qp).qp_state, IBV_QPS_ERR);
	expect_recovery(link);
}

static void a_target_beyond_its_region(void)
{
	struct link *link = LINK_OPEN();
	struct buffer *buffer = link->to.buffer;
	struct message *bad = message_new(link, SHAPE(RDMA_READ, .length = PLAIN_LENGTH));

	bad->wr.wr.rdma.remote_addr = buffer_address(buffer, buffer->size - PLAIN_LENGTH + 1);
	expect_failure_and_recovery(bad, IBV_WC_REM_ACCESS_ERR);
}

static void a_region_without_the_right(void)
{
	const struct {
		enum ibv_wr_opcode opcode;
		unsigned int right;
	} needs[] = {
		{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
		{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_ACCESS_REMOTE_ATOMIC },
	};
	struct link *link = LINK_OPEN();

	FOR_EACH(need, needs) {
		struct message *bad =
			message_new(link, (struct shape){ need->opcode, .length = PLAIN_LENGTH });

		*remote_key(bad) =
			register_again(&link->to, far.pd, FULL_ACCESS & ~need->right)->rkey;
		expect_failure_and_recovery(bad, IBV_WC_REM_ACCESS_ERR);
	}
}

static void a_misaligned_atomic(void)
{
	struct message *bad = message_new(LINK_OPEN(), SHAPE(ATOMIC_FETCH_AND_ADD));

	bad->wr.wr.atomic.remote_addr += 4;
	expect_failure_and_recovery(bad, IBV_WC_REM_INV_REQ_ERR);
}

static void expect_receive_failure(struct message *bad, enum ibv_wc_status on_responder,
				   enum ibv_wc_status on_requester)
{
	messages_post_receives(bad, 1);
	expect_failure(bad, on_requester);
	expect_completion(bad->link->to.cq, bad->receive_wr.wr_id, on_responder);
	expect_recovery(bad->link);
}

static void a_receive_that_is_too_short(void)
{
	struct message *bad =
		message_new(LINK_OPEN(), SHAPE(SEND, PLAIN_LENGTH, .exact_receive = true));

	bad->landing.sges[0].length--;
	expect_receive_failure(bad, IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
}

static void a_receive_with_a_wrong_key(void)
{
	struct message *bad = message_new(LINK_OPEN(), PLAIN_SEND);

	bad->landing.sges[0].lkey = wrong_key(bad->landing.sges[0].lkey);
	expect_receive_failure(bad, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
}

static void no_receive_within_the_retries(void)
{
	struct link *link = LINK_CREATE();

	link->from.attr.rnr_retry = 2;
	expect_failure_and_recovery(message_new(link_connect(link), PLAIN_SEND),
				    IBV_WC_RNR_RETRY_EXC_ERR);
}

static void a_peer_that_does_not_answer(void)
{
	struct link *link = LINK_CREATE();

	link->from.attr.timeout = SHORT_ACK_TIMEOUT;
	link->from.attr.retry_cnt = 1;
	qp_move(link_connect(link)->to.qp, IBV_QPS_RESET);
	expect_failure(message_new(link, PLAIN_SEND), IBV_WC_RETRY_EXC_ERR);
}

static void good_completions_precede_the_bad_one(void)
{
	enum {
		GOOD = 3
	};
	struct link *link = LINK_OPEN();
	struct message *writes =
		messages_new(link, SHAPE(RDMA_WRITE, .length = PLAIN_LENGTH), GOOD + 1);
	struct ibv_wc wcs[GOOD + 1];

	*remote_key(&writes[GOOD]) = wrong_key(*remote_key(&writes[GOOD]));
	messages_post(writes, GOOD + 1);
	cq_wait(link->from.cq, variant_poll_api(), GOOD + 1, wcs);
	for (int i = 0; i < GOOD; i++)
		message_check_sent(&writes[i], &wcs[i]);
	assert_int_equal(wcs[GOOD].wr_id, writes[GOOD].wr.wr_id);
	assert_int_equal(wcs[GOOD].status, IBV_WC_REM_ACCESS_ERR);
}

static void a_cq_overruns(void)
{
	struct ibv_cq *small = own_cq(&near, 4);
	struct link *link = LINK_OPEN(.from.cq = small);
	int count = 2 * (small->cqe + 1);

	messages_post(messages_new(link, SHAPE(RDMA_WRITE, .length = 1), count), count);
	expect_async_event(&near, IBV_EVENT_CQ_ERR, small);
}

static const struct test tests[] = {
	TEST(a_wrong_local_key, .variants = EVERY_QP_TYPE | BOTH_POSTS | BOTH_POLLS),
	TEST(a_local_key_of_another_pd),
	TEST(a_source_beyond_its_region),
	TEST(a_read_into_a_read_only_region),
	TEST(a_wrong_remote_key, .variants = BOTH_POLLS | BOTH_CQE_SIZES),
	TEST(a_target_beyond_its_region, .variants = RELIABLE),
	TEST(a_region_without_the_right, .variants = RELIABLE | BOTH_POSTS),
	TEST(a_misaligned_atomic),
	TEST(a_receive_that_is_too_short, .variants = RC | RC_SRQ | BOTH_POLLS),
	TEST(a_receive_with_a_wrong_key, .variants = RC | RC_SRQ | BOTH_POLLS),
	TEST(no_receive_within_the_retries, .variants = RELIABLE | RC_SRQ),
	TEST(a_peer_that_does_not_answer, .variants = RELIABLE),
	TEST(good_completions_precede_the_bad_one, .variants = BOTH_POLLS | EVERY_ISA),
	TEST(a_cq_overruns, .variants = BOTH_CQE_SIZES),
};
TOPIC(errors, .provokes_errors = true)
