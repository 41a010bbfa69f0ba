/* Stock's environment variables. Those that choose a CQE size or a doorbell are variants. */
#include "harness/transfer.h"

static void traffic_flows(void)
{
	struct link *link = LINK_OPEN(.signal_all = true);

	transfer_each_opcode(link);
	transfer(link, SHAPE(RDMA_READ, .length = SHORT_LENGTH));
	transfer_many(link, SHAPE(SEND, SHORT_LENGTH, .pieces = 4, .receive_pieces = 4), 300, 50);
}

static void creating_a_cq_is_refused(void)
{
	assert_refused(ibv_create_cq(near.context, 1, NULL, NULL, 0), EINVAL);
}

static const struct test tests[] = {
	TEST(traffic_flows, .setting = "MLX5_SINGLE_THREADED=1",
	     .variants = RC | RC_SRQ | BOTH_POSTS | BOTH_POLLS),
	TEST(traffic_flows, .setting = "MLX5_POST_SEND_PREFER_BF=0", .variants = BOTH_POSTS),
	TEST(traffic_flows, .setting = "MLXV_ISA=avx512"),
	TEST(traffic_flows, .setting = "MLX5_TOTAL_UUARS=64"),
	TEST(traffic_flows, .setting = "MLX5_NUM_LOW_LAT_UUARS=0"),
	TEST(traffic_flows, .setting = "MLX5_QP_SIGNATURE=1", .variants = BOTH_POSTS),
	TEST(traffic_flows, .setting = "MLX5_SRQ_SIGNATURE=1", .variants = RC_SRQ),
	TEST(traffic_flows, .setting = "MLX5_STALL_CQ_POLL=1", .variants = BOTH_POLLS),
	TEST(traffic_flows, .setting = "MLX_QP_ALLOC_TYPE=ANON"),
	TEST(traffic_flows, .setting = "MLX_QP_ALLOC_TYPE=PREFER_HUGE"),
	TEST(traffic_flows, .setting = "MLX_CQ_ALLOC_TYPE=PREFER_HUGE"),
	TEST(traffic_flows, .setting = "MLX_SRQ_ALLOC_TYPE=PREFER_HUGE", .variants = RC_SRQ),
	TEST(traffic_flows, .setting = "MLX_QP_ALLOC_TYPE=PREFER_CONTIG"),
	TEST(traffic_flows, .setting = "MLX_CQ_ALLOC_TYPE=ALL"),
	TEST(creating_a_cq_is_refused, .setting = "MLX5_CQE_SIZE=96",
	     .explains = { "MLX5_CQE_SIZE is 96; it must be 64 or 128" }),
};
TOPIC(environment)
