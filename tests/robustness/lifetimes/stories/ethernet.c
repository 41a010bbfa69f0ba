/* Stories of raw packet QPs, work queues and flow rules. */
#include "props.h"

enum {
	FRAME_SIZE = 64,
	HASH_KEY_SIZE = 40,
	RATE_KBPS = 1000000,
};

/* Takes every frame. It is counted if `counters` is not null. */
static void steer_to(struct ibv_qp *qp, uint8_t port, struct ibv_counters *counters)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_counter_action count;
		struct ibv_flow_spec_eth any_frame;
	} __attribute__((packed, aligned(8))) rule = {
		.attr = { .size = sizeof(rule), .num_of_specs = counters ? 2 : 0, .port = port },
		.count = { IBV_FLOW_SPEC_ACTION_COUNT, sizeof(rule.count), counters },
		.any_frame = { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.any_frame) },
	};

	CREATE(ibv_create_flow(qp, &rule.attr));
}

static void counted_frames(struct adapter *adapter)
{
	struct ibv_qp *qp = new_looped_qp(
		adapter, qp_attributes(adapter->pd, IBV_QPT_RAW_PACKET, new_cq(adapter)));
	struct ibv_counters *counters = CREATE(
		ibv_create_counters(adapter->context, &(struct ibv_counters_init_attr){ 0 }));
	struct ibv_counter_attach_attr point = { .counter_desc = IBV_COUNTER_PACKETS };
	uint64_t *values = OWN(malloc(2 * sizeof(*values)));

	ATTEMPT(ibv_attach_counters_point_flow(counters, &point, NULL));
	steer_to(qp, adapter->port, counters);
	MUST(ibv_modify_qp_rate_limit(qp,
				      &(struct ibv_qp_rate_limit_attr){ .rate_limit = RATE_KBPS }));
	perform(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND },
		buffer_sge(new_buffer(adapter), 0, FRAME_SIZE));
	MUST(ibv_read_counters(counters, values, 1, 0));
	EXPECT_DEFINED(values[0]);
	expect_undefined(&values[1], sizeof(*values));
}

static void receive_side_scaling(struct adapter *adapter)
{
	static uint8_t key[HASH_KEY_SIZE];
	struct ibv_wq_init_attr queue = {
		.max_wr = DEPTH, .max_sge = 1, .pd = adapter->pd, .cq = new_cq(adapter)
	};
	struct ibv_wq *wq = CREATE(ibv_create_wq(adapter->context, &queue));
	struct ibv_rwq_ind_table_init_attr table = { .ind_tbl = &wq };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = adapter->pd,
		.rwq_ind_tbl = CREATE(ibv_create_rwq_ind_table(adapter->context, &table)),
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key,
				  IBV_RX_HASH_SRC_IPV4 },
	};
	struct ibv_recv_wr *refused;

	MUST(ibv_modify_wq(wq, &(struct ibv_wq_attr){ .attr_mask = IBV_WQ_ATTR_STATE,
						      .wq_state = IBV_WQS_RDY }));
	MUST(ibv_post_wq_recv(wq, &(struct ibv_recv_wr){ 0 }, &refused));
	steer_to(CREATE(ibv_create_qp_ex(adapter->context, &attr)), adapter->port, NULL);
}

/* Linux has dropped this offload, so it gets no further than the kernel's refusal. */
static void ipsec_action(struct adapter *adapter)
{
	struct ibv_flow_action_esp_attr attr = { .esp_attr = &(struct ibv_flow_action_esp){ 0 } };

	if (ibv_create_flow_action_esp(adapter->context, &attr))
		errx(EXIT_FAILURE, "an IPsec action was created without a key");
}

const struct story ethernet_stories[] = {
	STORY(counted_frames, ETHERNET_ONLY),
	STORY(receive_side_scaling, ETHERNET_ONLY),
	STORY(ipsec_action, ETHERNET_ONLY),
	{ 0 },
};
