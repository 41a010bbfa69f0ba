/* Enhanced connection establishment, and the question whether data lands in order. */
#include "harness/transfer.h"

enum {
	MELLANOX = 0x15b3
};

static struct ibv_ece query_ece(struct ibv_qp *qp)
{
	struct ibv_ece ece;

	MUST(ibv_query_ece(qp, &ece));
	assert_int_equal(ece.vendor_id, MELLANOX);
	assert_int_equal(ece.comp_mask, 0);
	return ece;
}

static void offer(struct ibv_qp *qp, struct ibv_ece ece)
{
	int error = ibv_set_ece(qp, &ece);

	require(error != EOPNOTSUPP, "enhanced connection establishment");
	assert_int_equal(error, 0);
}

/* The exchange that librdmacm makes: an offer, the responder's choice from it, and its adoption. */
static void both_ends_agree_on_their_options(void)
{
	struct link *link = LINK_CREATE();
	struct ibv_ece offered = query_ece(link->from.qp), chosen;

	offer(link->to.qp, offered);
	qp_advance(link->to.qp, &link->to.attr, IBV_QPS_RTR);
	chosen = query_ece(link->to.qp);
	assert_int_equal(chosen.options & ~offered.options, 0);

	offer(link->from.qp, chosen);
	link_connect(link);
	assert_int_equal(query_ece(link->from.qp).options, chosen.options);
	transfer_each_opcode(link);
}

static void options_of_another_vendor_are_refused(void)
{
	struct ibv_qp *qp = LINK_CREATE()->from.qp;

	assert_int_equal(ibv_set_ece(qp, &(struct ibv_ece){ .vendor_id = MELLANOX + 1 }), EINVAL);
	assert_int_equal(
		ibv_set_ece(qp, &(struct ibv_ece){ .vendor_id = MELLANOX, .comp_mask = 1 }),
		EINVAL);
}

/* What a QP in RTS promises is the firmware's to say; tests/direct/transcript covers that. */
static void order_is_promised_only_for_a_connected_qp(void)
{
	struct link *link = LINK_CREATE();

	assert_int_equal(ibv_query_qp_data_in_order(link->to.qp, IBV_WR_RDMA_WRITE, 0), 0);
	link_connect(link);
	qp_move(link->to.qp, IBV_QPS_ERR);
	assert_int_equal(ibv_query_qp_data_in_order(link->to.qp, IBV_WR_RDMA_WRITE, 0), 0);
}

static const struct test tests[] = {
	TEST(both_ends_agree_on_their_options),
	TEST(options_of_another_vendor_are_refused),
	TEST(order_is_promised_only_for_a_connected_qp),
};
TOPIC(qp_options)
