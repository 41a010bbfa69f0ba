/*
 * direct-transcript PROVIDER: makes the direct calls for features that the model lacks, and prints
 * what each asks of the kernel and returns. `compare` checks that stock and ours print the same.
 */
#include "generous_kernel.h"
#include "underlay.h"

#include "support/connect.h"
#include "support/must.h"

#include <infiniband/mlx5dv.h>

#define SHOW(call) printf("%s: %#lx\n", #call, (unsigned long)(call))
/* For a call that returns an object, whose address would differ. */
#define MAKE(call) (puts(#call), MUST_GET(call))
#define REFUSED(call) (errno = 0, (call) ? puts(#call " was accepted") : printf("%s: %m\n", #call))

static struct adapter adapter;
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_ah *ah;

static void show_bytes(const char *name, const void *start, size_t size)
{
	printf("%s:", name);
	for (size_t i = 0; i < size; i++)
		printf(" %x", ((const uint8_t *)start)[i]);
	putchar('\n');
}

#define SHOW_BYTES(object) show_bytes(#object, &(object), sizeof(object))

static void query(void)
{
	struct mlx5dv_context attrs = { .comp_mask = 2 * MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH - 1 };

	SHOW(mlx5dv_query_device(adapter.context, &attrs));
	SHOW(attrs.comp_mask);
	SHOW(attrs.flags & (2 * MLX5DV_CONTEXT_FLAGS_REAL_TIME_TS - 1));
	SHOW_BYTES(attrs.cqe_comp_caps);
	SHOW_BYTES(attrs.sw_parsing_caps);
	SHOW_BYTES(attrs.striding_rq_caps);
	SHOW_BYTES(attrs.dci_streams_caps);
	SHOW(attrs.tunnel_offloads_caps);
	SHOW(attrs.max_dynamic_bfregs);
	SHOW(attrs.max_clock_info_update_nsec);
	SHOW(attrs.dc_odp_caps);
	SHOW(attrs.num_lag_ports);
	SHOW(attrs.max_wr_memcpy_length);
}

static void query_every_group(void)
{
	struct {
		struct mlx5dv_context attrs;
		uint8_t beyond[64];
	} room = { .attrs.comp_mask = UINT64_MAX };

	SHOW(mlx5dv_query_device(adapter.context, &room.attrs));
	SHOW(room.attrs.comp_mask);
	SHOW_BYTES(room.beyond);
}

static void receive_queues(void)
{
	struct mlx5dv_cq_init_attr cq_attr = { 0x7, MLX5DV_CQE_RES_FORMAT_CSUM,
					       MLX5DV_CQ_INIT_ATTR_FLAGS_CQE_PAD, 128 };
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ, .max_wr = 5, .max_sge = 2, .pd = adapter.pd, .cq = cq
	};
	struct mlx5dv_wq_init_attr striding = { MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ,
						{ 7, 16, true } };
	struct mlx5dv_rwq ring = { 0 };
	struct mlx5dv_obj obj = {
		.rwq = { MAKE(mlx5dv_create_wq(adapter.context, &attr, &striding)), &ring }
	};

	SHOW(mlx5dv_init_obj(&obj, MLX5DV_OBJ_RWQ));
	SHOW(ring.wqe_cnt << 16 | ring.stride);
	striding.striding_rq_attrs.single_wqe_log_num_of_strides++;
	REFUSED(mlx5dv_create_wq(adapter.context, &attr, &striding));
	MAKE(mlx5dv_create_cq(adapter.context, &(struct ibv_cq_init_attr_ex){ .cqe = 9 },
			      &cq_attr));
}

/* Exactly one bit of the firmware's answer must make it. */
static void find_promise_of_order(struct ibv_qp *qp)
{
	const int answer_bits = 0x800;
	int found = 0;

	for (int position = 0; position < answer_bits; position++) {
		answer_queries_with_lone_bit(position);
		if (ibv_query_qp_data_in_order(qp, IBV_WR_SEND, 0)) {
			SHOW(position);
			found++;
		}
	}
	answer_queries_with_lone_bit(NO_LONE_BIT);
	if (found != 1)
		errx(EXIT_FAILURE, "%d bits promise that data lands in order", found);
}

static struct ibv_qp *qp_of_type(enum ibv_qp_type type, struct mlx5dv_qp_init_attr direct)
{
	bool is_target = direct.dc_init_attr.dc_type == MLX5DV_DCTYPE_DCT;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = is_target ? srq : NULL,
		.cap = { .max_send_wr = is_target ? 0 : 10,
			 .max_send_sge = !is_target,
			 .max_recv_wr = type == IBV_QPT_DRIVER ? 0 : 10 },
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | (is_target ? 0 : IBV_QP_INIT_ATTR_SEND_OPS_FLAGS),
		.pd = adapter.pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = MAKE(mlx5dv_create_qp(adapter.context, &attr, &direct));

	qp->qp_num = 0x123456;
	SHOW_BYTES(attr.cap);
	for (enum ibv_qp_state state = IBV_QPS_INIT;
	     state <= (is_target ? IBV_QPS_RTR : IBV_QPS_RTS); state++)
		SHOW(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
	SHOW(qp->qp_num);
	SHOW(ibv_query_qp_data_in_order(qp, IBV_WR_SEND, 0));
	find_promise_of_order(qp);
	return qp;
}

static void route(struct ibv_qp *qp)
{
	uint8_t ports[2] = { 0 };

	SHOW(mlx5dv_query_qp_lag_port(qp, &ports[0], &ports[1]));
	SHOW_BYTES(ports);
	SHOW(mlx5dv_modify_qp_lag_port(qp, 2));
	SHOW(mlx5dv_modify_qp_udp_sport(qp, 0xc123));
	SHOW(mlx5dv_dci_stream_id_reset(qp, 0x102));
}

static void qps(void)
{
	const uint64_t flags = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		       dc = MLX5DV_QP_INIT_ATTR_MASK_DC;
	const uint64_t operations = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
	const uint32_t for_frames =
		MLX5DV_QP_CREATE_TUNNEL_OFFLOADS | MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC;
	const struct mlx5dv_dc_init_attr streams = { .dc_type = MLX5DV_DCTYPE_DCI,
						     .dci_streams = { 3, 1 } };
	const struct mlx5dv_dc_init_attr target = { .dc_type = MLX5DV_DCTYPE_DCT,
						    .dct_access_key = 0x0102030405060708 };
	const struct {
		enum ibv_qp_type type;
		struct mlx5dv_qp_init_attr direct;
	} kinds[] = {
		{ IBV_QPT_RC,
		  { .comp_mask = operations,
		    .send_ops_flags = MLX5DV_QP_EX_WITH_MEMCPY | MLX5DV_QP_EX_WITH_MR_LIST } },
		{ IBV_QPT_RC,
		  { .comp_mask = flags,
		    .create_flags = MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE |
				    MLX5DV_QP_CREATE_PACKET_BASED_CREDIT_MODE } },
		{ IBV_QPT_UD,
		  { .comp_mask = flags, .create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE } },
		{ IBV_QPT_RAW_PACKET, { .comp_mask = flags, .create_flags = for_frames } },
		{ IBV_QPT_RAW_PACKET,
		  { .comp_mask = flags,
		    .create_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC } },
		{ IBV_QPT_DRIVER,
		  { .comp_mask = dc | MLX5DV_QP_INIT_ATTR_MASK_DCI_STREAMS,
		    .dc_init_attr = streams } },
		{ IBV_QPT_DRIVER, { .comp_mask = dc, .dc_init_attr = target } },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		route(qp_of_type(kinds[i].type, kinds[i].direct));
}

static void firmware_objects(void)
{
	struct mlx5dv_mkey_init_attr key_attr = {
		adapter.pd,
		MLX5DV_MKEY_INIT_ATTR_FLAGS_INDIRECT |
			MLX5DV_MKEY_INIT_ATTR_FLAGS_REMOTE_INVALIDATE,
		9
	};
	struct mlx5dv_mkey *key = MAKE(mlx5dv_create_mkey(&key_attr));
	uint32_t numbers[2];

	SHOW_BYTES(*key);
	SHOW(mlx5dv_destroy_mkey(key));
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		SHOW(mlx5dv_reserved_qpn_alloc(adapter.context, &numbers[i]));
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		SHOW(mlx5dv_reserved_qpn_dealloc(adapter.context, numbers[i]));
	SHOW_BYTES(numbers);
	SHOW(mlx5dv_map_ah_to_qp(ah, 0xabcdef));
	SHOW(mlx5dv_map_ah_to_qp(ah, 0x123));
	SHOW(ibv_destroy_ah(ah));
}

static void resources(void)
{
	const uint32_t rate[12] = { 1, 2, 3 };
	struct mlx5dv_devx_umem_in dmabuf = { (void *)0x1000,	       0x2000,
					      IBV_ACCESS_LOCAL_WRITE,  1 << 16,
					      MLX5DV_UMEM_MASK_DMABUF, 99 };
	struct mlx5dv_alloc_dm_attr tables = { .type = MLX5DV_DM_TYPE_STEERING_SW_ICM };
	struct mlx5dv_pp *pacing = MAKE(mlx5dv_pp_alloc(adapter.context, sizeof(rate), rate,
							MLX5DV_PP_ALLOC_FLAGS_DEDICATED_INDEX));
	struct mlx5dv_var *var = MAKE(mlx5dv_alloc_var(adapter.context, 0));
	struct ibv_dm *dm = MAKE(mlx5dv_alloc_dm(
		adapter.context, &(struct ibv_alloc_dm_attr){ .length = 1 << 30 }, &tables));
	struct mlx5dv_dm shown = { .comp_mask = MLX5DV_DM_MASK_REMOTE_VA };

	SHOW(pacing->index);
	mlx5dv_pp_free(pacing);
	SHOW_BYTES(*var);
	mlx5dv_free_var(var);
	SHOW(mlx5dv_init_obj(&(struct mlx5dv_obj){ .dm = { dm, &shown } }, MLX5DV_OBJ_DM));
	SHOW_BYTES(shown);
	REFUSED(mlx5dv_dm_map_op_addr(dm, 1)); /* the page that the answer names does not exist */
	SHOW(ibv_free_dm(dm));
	SHOW(mlx5dv_devx_umem_dereg(MAKE(mlx5dv_devx_umem_reg_ex(adapter.context, &dmabuf))));
	SHOW(MAKE(mlx5dv_devx_umem_reg(adapter.context, (void *)0x5000, 0x100, 0))->umem_id);
}

static void flows(void)
{
	uint64_t bytes[8] = { 5 * sizeof(uint64_t), 2, 3, 4, 5, 6 };
	struct mlx5dv_flow_match_parameters *match = (void *)bytes;
	struct mlx5dv_flow_matcher_attr attr = {
		.flags = IBV_FLOW_ATTR_FLAGS_EGRESS,
		.priority = 7,
		.match_criteria_enable = 5,
		.match_mask = match,
		.comp_mask = MLX5DV_FLOW_MATCHER_MASK_FT_TYPE,
		.ft_type = MLX5DV_FLOW_TABLE_TYPE_FDB,
	};
	struct mlx5dv_steering_anchor_attr anchor = { MLX5DV_FLOW_TABLE_TYPE_RDMA_RX, 9, 0 };
	struct mlx5dv_flow_matcher *matcher =
		MAKE(mlx5dv_create_flow_matcher(adapter.context, &attr));
	struct mlx5dv_flow_action_attr actions[4] = {
		{ .type = MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION },
		{ .type = MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION },
		{ .type = MLX5DV_FLOW_ACTION_DEST_DEVX },
		{ .type = MLX5DV_FLOW_ACTION_DEFAULT_MISS },
	};

	actions[0].action = MAKE(mlx5dv_create_flow_action_modify_header(
		adapter.context, 16, bytes, MLX5DV_FLOW_TABLE_TYPE_NIC_TX));
	actions[1].action = MAKE(mlx5dv_create_flow_action_packet_reformat(
		adapter.context, 0, NULL, MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L3_TUNNEL_TO_L2,
		MLX5DV_FLOW_TABLE_TYPE_FDB));
	actions[2].obj =
		MAKE(mlx5dv_devx_obj_create(adapter.context, bytes, 16, (uint64_t[2]){ 0 }, 16));
	SHOW(ibv_destroy_flow(MAKE(mlx5dv_create_flow(matcher, match, 3, actions))));
	MAKE(mlx5dv_create_flow(matcher, match, 1, &actions[3]));
	REFUSED(mlx5dv_create_flow(matcher, match, 4, actions));
	SHOW(ibv_destroy_flow_action(actions[0].action));
	SHOW(mlx5dv_destroy_flow_matcher(matcher));
	SHOW(MAKE(mlx5dv_create_steering_anchor(adapter.context, &anchor))->id);
	SHOW(mlx5dv_destroy_steering_anchor(
		MAKE(mlx5dv_create_steering_anchor(adapter.context, &anchor))));
}

static void encryption(void)
{
	struct ibv_flow_action_esp esp = { .spi = 0x1234 };
	struct ibv_flow_action_esp_keymat_aes_gcm key = { .salt = 5, .key_len = 16 };
	struct ibv_flow_action_esp_attr attr = { .esp_attr = &esp,
						 .keymat_ptr = &key,
						 .keymat_len = sizeof(key) };
	struct mlx5dv_flow_action_esp direct = { MLX5DV_FLOW_ACTION_ESP_MASK_FLAGS,
						 MLX5DV_FLOW_ACTION_FLAGS_REQUIRE_METADATA };

	SHOW(ibv_destroy_flow_action(
		MAKE(mlx5dv_create_flow_action_esp(adapter.context, &attr, &direct))));
}

#ifdef WITH_RELEASE_65
static void newest_capabilities(void)
{
	struct mlx5dv_context attrs = { .comp_mask = MLX5DV_CONTEXT_MASK_MAX_DC_RD_ATOM |
						     MLX5DV_CONTEXT_MASK_OOO_RECV_WRS };
	char path[32] = "";

	SHOW(mlx5dv_query_device(adapter.context, &attrs));
	SHOW_BYTES(attrs.comp_mask);
	SHOW(attrs.flags);
	SHOW(attrs.max_dc_rd_atom << 8 | attrs.max_dc_init_rd_atom);
	SHOW_BYTES(attrs.ooo_recv_wrs_caps);
	SHOW(mlx5dv_get_data_direct_sysfs_path(adapter.context, path, sizeof(path)));
	SHOW_BYTES(path);
}

static void newest_qps(void)
{
	struct mlx5dv_qp_init_attr direct = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_OOO_DP,
	};

	qp_of_type(IBV_QPT_RC, direct);
	qp_of_type(IBV_QPT_UD, direct);
	direct.comp_mask |= MLX5DV_QP_INIT_ATTR_MASK_DC;
	direct.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
	qp_of_type(IBV_QPT_DRIVER, direct);
	direct.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT;
	qp_of_type(IBV_QPT_DRIVER, direct);
}

static void newest_flows(struct mlx5dv_devx_obj *counters)
{
	uint64_t bytes[2] = { sizeof(uint64_t), 2 };
	struct mlx5dv_flow_matcher_attr attr = {
		.match_mask = (void *)bytes,
		.comp_mask = MLX5DV_FLOW_MATCHER_MASK_FT_TYPE | MLX5DV_FLOW_MATCHER_MASK_IB_PORT,
		.ft_type = MLX5DV_FLOW_TABLE_TYPE_RDMA_TRANSPORT_RX,
		.ib_port = 3,
	};
	struct mlx5dv_flow_action_attr count = {
		.type = MLX5DV_FLOW_ACTION_COUNTERS_DEVX_WITH_OFFSET,
		.bulk_obj = { counters, 7 },
	};
	struct mlx5dv_flow_matcher *matcher =
		MAKE(mlx5dv_create_flow_matcher(adapter.context, &attr));

	MAKE(mlx5dv_create_flow(matcher, attr.match_mask, 1, &count));
}

/* What is exported is each provider's own affair, so only what comes back in is compared. */
static void newest_sharing(struct mlx5dv_devx_obj *obj)
{
	struct mlx5dv_devx_umem *umem =
		MAKE(mlx5dv_devx_umem_reg(adapter.context, (void *)0x5000, 0x100, 0));
	struct mlx5dv_var *var = MAKE(mlx5dv_alloc_var(adapter.context, 0));
	struct mlx5dv_devx shown = { 0 };
	uint64_t exported[32];

	SHOW(mlx5dv_devx_umem_export(umem, exported));
	SHOW(MAKE(mlx5dv_devx_umem_import(adapter.context, exported))->umem_id);
	SHOW(mlx5dv_var_export(var, exported));
	var = MAKE(mlx5dv_var_import(adapter.context, exported));
	SHOW_BYTES(*var);
	mlx5dv_var_unimport(var);
	SHOW(mlx5dv_devx_obj_export(obj, exported));
	obj = MAKE(mlx5dv_devx_obj_import(adapter.context, exported));
	SHOW(mlx5dv_init_obj(&(struct mlx5dv_obj){ .devx = { obj, &shown } }, MLX5DV_OBJ_DEVX));
	SHOW(shown.handle);
	mlx5dv_devx_obj_unimport(obj);
}

/* The calls that Debian's headers do not declare yet. */
static void newest_calls(void)
{
	uint64_t command[2] = { 1, 2 }, reply[2];
	struct mlx5dv_devx_obj *obj = MAKE(mlx5dv_devx_obj_create(
		adapter.context, command, sizeof(command), reply, sizeof(reply)));

	newest_capabilities();
	newest_qps();
	newest_flows(obj);
	newest_sharing(obj);
	SHOW(mlx5dv_devx_uar_export_dmabuf_fd(MAKE(mlx5dv_devx_alloc_uar(
		     adapter.context, MLX5DV_UAR_ALLOC_TYPE_NC_DEDICATED))) < 0);
	SHOW(MAKE(mlx5dv_reg_dmabuf_mr(adapter.pd, 0x100, 0x2000, 0x3100, 99,
				       IBV_ACCESS_LOCAL_WRITE,
				       MLX5DV_REG_DMABUF_ACCESS_DATA_DIRECT))
		     ->length);
}
#endif

int main(int argc, char **argv)
{
	struct ibv_ah_attr path = { .is_global = true,
				    .grh.dgid.raw = { 0xfe, 0x80, [15] = 9 },
				    .dlid = 1,
				    .sl = 5,
				    .port_num = 1 };

	if (argc != 2)
		errx(2, "usage: direct-transcript ours|stock");
	adapter_open(&adapter, &(struct adapter_choice){ "mlx5_0", provider_named(argv[1]), 1, 0 });
	cq = MUST_GET(ibv_create_cq(adapter.context, 1, NULL, NULL, 0));
	srq = MUST_GET(
		ibv_create_srq(adapter.pd, &(struct ibv_srq_init_attr){ .attr = { 4, 1, 0 } }));
	ah = MUST_GET(ibv_create_ah(adapter.pd, &path));

	start_answering();
	query();
	query_every_group();
	receive_queues();
	qps();
	show_underlay_sends(&adapter, cq, ah);
	firmware_objects();
	resources();
	flows();
	encryption();
#ifdef WITH_RELEASE_65
	newest_calls();
#endif
	return EXIT_SUCCESS;
}
