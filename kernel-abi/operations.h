/*
 * The table of operations that a provider hands to libibverbs, in the library's order. A release
 * has only the slots that had arrived by then, so every arrival shifts the slots behind it.
 */
#pragma once

#include "kernel-abi/objects.h"

#define FIRST_RELEASE 39

/*
 * An OP is in every release. A LATER is in those from the one given, and so is an UNUSED, which no
 * ConnectX has.
 */
/* clang-format off */
#define VERBS_OPERATIONS(OP, LATER, UNUSED) \
	OP(int, advise_mr, (struct ibv_pd *, enum ibv_advise_mr_advice, uint32_t, struct ibv_sge *, uint32_t)) \
	LATER(64, void *, alloc_buf, (struct ibv_pd *, size_t, struct verbs_buffer **)) \
	OP(struct ibv_dm *, alloc_dm, (struct ibv_context *, struct ibv_alloc_dm_attr *)) \
	LATER(59, struct verbs_dmah *, alloc_dmah, (struct ibv_context *, struct verbs_dmah_attr *)) \
	OP(struct ibv_mw *, alloc_mw, (struct ibv_pd *, enum ibv_mw_type)) \
	OP(struct ibv_mr *, alloc_null_mr, (struct ibv_pd *)) \
	OP(struct ibv_pd *, alloc_parent_domain, (struct ibv_context *, struct ibv_parent_domain_init_attr *)) \
	OP(struct ibv_pd *, alloc_pd, (struct ibv_context *)) \
	OP(struct ibv_td *, alloc_td, (struct ibv_context *, struct ibv_td_init_attr *)) \
	OP(void, async_event, (struct ibv_context *, struct ibv_async_event *)) \
	OP(int, attach_counters_point_flow, (struct ibv_counters *, struct ibv_counter_attach_attr *, struct ibv_flow *)) \
	OP(int, attach_mcast, (struct ibv_qp *, const union ibv_gid *, uint16_t)) \
	OP(int, bind_mw, (struct ibv_qp *, struct ibv_mw *, struct ibv_mw_bind *)) \
	OP(int, close_xrcd, (struct ibv_xrcd *)) \
	OP(void, cq_event, (struct ibv_cq *)) \
	OP(struct ibv_ah *, create_ah, (struct ibv_pd *, struct ibv_ah_attr *)) \
	UNUSED(65, create_comp_cntr) \
	OP(struct ibv_counters *, create_counters, (struct ibv_context *, struct ibv_counters_init_attr *)) \
	OP(struct ibv_cq *, create_cq, (struct ibv_context *, int, struct ibv_comp_channel *, int)) \
	OP(struct ibv_cq_ex *, create_cq_ex, (struct ibv_context *, struct ibv_cq_init_attr_ex *)) \
	OP(struct ibv_flow *, create_flow, (struct ibv_qp *, struct ibv_flow_attr *)) \
	OP(struct ibv_flow_action *, create_flow_action_esp, (struct ibv_context *, struct ibv_flow_action_esp_attr *)) \
	OP(struct ibv_qp *, create_qp, (struct ibv_pd *, struct ibv_qp_init_attr *)) \
	OP(struct ibv_qp *, create_qp_ex, (struct ibv_context *, struct ibv_qp_init_attr_ex *)) \
	OP(struct ibv_rwq_ind_table *, create_rwq_ind_table, (struct ibv_context *, struct ibv_rwq_ind_table_init_attr *)) \
	OP(struct ibv_srq *, create_srq, (struct ibv_pd *, struct ibv_srq_init_attr *)) \
	OP(struct ibv_srq *, create_srq_ex, (struct ibv_context *, struct ibv_srq_init_attr_ex *)) \
	OP(struct ibv_wq *, create_wq, (struct ibv_context *, struct ibv_wq_init_attr *)) \
	LATER(59, int, dealloc_dmah, (struct verbs_dmah *)) \
	OP(int, dealloc_mw, (struct ibv_mw *)) \
	OP(int, dealloc_pd, (struct ibv_pd *)) \
	OP(int, dealloc_td, (struct ibv_td *)) \
	OP(int, dereg_mr, (struct verbs_mr *)) \
	OP(int, destroy_ah, (struct ibv_ah *)) \
	UNUSED(65, destroy_comp_cntr) \
	OP(int, destroy_counters, (struct ibv_counters *)) \
	OP(int, destroy_cq, (struct ibv_cq *)) \
	OP(int, destroy_flow, (struct ibv_flow *)) \
	OP(int, destroy_flow_action, (struct ibv_flow_action *)) \
	OP(int, destroy_qp, (struct ibv_qp *)) \
	OP(int, destroy_rwq_ind_table, (struct ibv_rwq_ind_table *)) \
	OP(int, destroy_srq, (struct ibv_srq *)) \
	OP(int, destroy_wq, (struct ibv_wq *)) \
	OP(int, detach_mcast, (struct ibv_qp *, const union ibv_gid *, uint16_t)) \
	LATER(62, int, dm_export_dmabuf_fd, (struct ibv_dm *)) \
	LATER(64, void, free_buf, (struct verbs_buffer *)) \
	OP(void, free_context, (struct ibv_context *)) \
	OP(int, free_dm, (struct ibv_dm *)) \
	OP(int, get_srq_num, (struct ibv_srq *, uint32_t *)) \
	OP(struct ibv_dm *, import_dm, (struct ibv_context *, uint32_t)) \
	OP(struct ibv_mr *, import_mr, (struct ibv_pd *, uint32_t)) \
	OP(struct ibv_pd *, import_pd, (struct ibv_context *, uint32_t)) \
	UNUSED(65, inc_comp_cntr) \
	UNUSED(65, inc_err_comp_cntr) \
	OP(int, modify_cq, (struct ibv_cq *, struct ibv_modify_cq_attr *)) \
	OP(int, modify_flow_action_esp, (struct ibv_flow_action *, struct ibv_flow_action_esp_attr *)) \
	OP(int, modify_qp, (struct ibv_qp *, struct ibv_qp_attr *, int)) \
	OP(int, modify_qp_rate_limit, (struct ibv_qp *, struct ibv_qp_rate_limit_attr *)) \
	OP(int, modify_srq, (struct ibv_srq *, struct ibv_srq_attr *, int)) \
	OP(int, modify_wq, (struct ibv_wq *, struct ibv_wq_attr *)) \
	OP(struct ibv_qp *, open_qp, (struct ibv_context *, struct ibv_qp_open_attr *)) \
	OP(struct ibv_xrcd *, open_xrcd, (struct ibv_context *, struct ibv_xrcd_init_attr *)) \
	OP(int, poll_cq, (struct ibv_cq *, int, struct ibv_wc *)) \
	OP(int, post_recv, (struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **)) \
	OP(int, post_send, (struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **)) \
	OP(int, post_srq_ops, (struct ibv_srq *, struct ibv_ops_wr *, struct ibv_ops_wr **)) \
	OP(int, post_srq_recv, (struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **)) \
	UNUSED(65, qp_attach_comp_cntr) \
	UNUSED(65, query_comp_cntr_caps) \
	OP(int, query_device_ex, (struct ibv_context *, const struct ibv_query_device_ex_input *, struct ibv_device_attr_ex *, size_t)) \
	OP(int, query_ece, (struct ibv_qp *, struct ibv_ece *)) \
	OP(int, query_port, (struct ibv_context *, uint8_t, struct ibv_port_attr *)) \
	LATER(62, int, query_port_speed, (struct ibv_context *, uint32_t, uint64_t *)) \
	OP(int, query_qp, (struct ibv_qp *, struct ibv_qp_attr *, int, struct ibv_qp_init_attr *)) \
	OP(int, query_qp_data_in_order, (struct ibv_qp *, enum ibv_wr_opcode, uint32_t)) \
	OP(int, query_rt_values, (struct ibv_context *, struct ibv_values_ex *)) \
	OP(int, query_srq, (struct ibv_srq *, struct ibv_srq_attr *)) \
	UNUSED(65, read_comp_cntr) \
	OP(int, read_counters, (struct ibv_counters *, uint64_t *, uint32_t, uint32_t)) \
	UNUSED(65, read_err_comp_cntr) \
	OP(struct ibv_mr *, reg_dm_mr, (struct ibv_pd *, struct ibv_dm *, uint64_t, size_t, unsigned int)) \
	OP(struct ibv_mr *, reg_dmabuf_mr, (struct ibv_pd *, uint64_t, size_t, uint64_t, int, int)) \
	OP(struct ibv_mr *, reg_mr, (struct ibv_pd *, void *, size_t, uint64_t, int)) \
	LATER(59, struct ibv_mr *, reg_mr_ex, (struct ibv_pd *, struct verbs_mr_attr *)) \
	OP(int, req_notify_cq, (struct ibv_cq *, int)) \
	OP(int, rereg_mr, (struct verbs_mr *, int, struct ibv_pd *, void *, size_t, int)) \
	OP(int, resize_cq, (struct ibv_cq *, int)) \
	UNUSED(65, set_comp_cntr) \
	OP(int, set_ece, (struct ibv_qp *, struct ibv_ece *)) \
	UNUSED(65, set_err_comp_cntr) \
	OP(void, unimport_dm, (struct ibv_dm *)) \
	OP(void, unimport_mr, (struct ibv_mr *)) \
	OP(void, unimport_pd, (struct ibv_pd *))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator's parameter list cannot take more. */
#define FUNCTION_MEMBER(result, name, parameters) result(*name) parameters;
#define LATER_MEMBER(release, result, name, parameters) FUNCTION_MEMBER(result, name, parameters)
#define NO_MEMBER(release, name)

/* Our own layout. A null member leaves the library's slot as it is. */
struct verbs_operations {
	VERBS_OPERATIONS(FUNCTION_MEMBER, LATER_MEMBER, NO_MEMBER)
};
