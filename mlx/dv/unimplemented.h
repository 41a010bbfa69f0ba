/* The direct verbs that we do not implement, for the stand-in and for `mlxv doctor`. */
#pragma once

/* clang-format off */
/* These return a pointer or a truth value. */
#define FAIL_WITH_NULL(X) \
	X(mlx5dv_alloc_dm) X(mlx5dv_alloc_var) X(mlx5dv_create_cq) X(mlx5dv_create_flow) \
	X(__mlx5dv_create_flow) X(mlx5dv_create_flow_action_esp) \
	X(mlx5dv_create_flow_action_modify_header) X(mlx5dv_create_flow_action_packet_reformat) \
	X(mlx5dv_create_flow_matcher) X(mlx5dv_create_mkey) X(mlx5dv_create_qp) \
	X(mlx5dv_create_steering_anchor) X(mlx5dv_create_wq) X(mlx5dv_crypto_login_create) \
	X(mlx5dv_dek_create) X(mlx5dv_devx_alloc_msi_vector) X(mlx5dv_devx_alloc_uar) \
	X(mlx5dv_devx_create_cmd_comp) X(mlx5dv_devx_create_eq) \
	X(mlx5dv_devx_create_event_channel) X(mlx5dv_devx_obj_create) X(mlx5dv_devx_obj_import) \
	X(mlx5dv_devx_umem_import) X(mlx5dv_devx_umem_reg) X(mlx5dv_devx_umem_reg_ex) \
	X(mlx5dv_dm_map_op_addr) X(mlx5dv_dr_action_create_aso) \
	X(mlx5dv_dr_action_create_default_miss) X(mlx5dv_dr_action_create_dest_array) \
	X(mlx5dv_dr_action_create_dest_devx_tir) X(mlx5dv_dr_action_create_dest_ib_port) \
	X(mlx5dv_dr_action_create_dest_ibv_qp) X(mlx5dv_dr_action_create_dest_root_table) \
	X(mlx5dv_dr_action_create_dest_table) X(mlx5dv_dr_action_create_dest_vport) \
	X(mlx5dv_dr_action_create_drop) X(mlx5dv_dr_action_create_flow_counter) \
	X(mlx5dv_dr_action_create_flow_meter) X(mlx5dv_dr_action_create_flow_sampler) \
	X(mlx5dv_dr_action_create_modify_header) X(mlx5dv_dr_action_create_packet_reformat) \
	X(mlx5dv_dr_action_create_pop_vlan) X(mlx5dv_dr_action_create_push_vlan) \
	X(mlx5dv_dr_action_create_tag) X(mlx5dv_dr_domain_create) X(mlx5dv_dr_matcher_create) \
	X(mlx5dv_dr_rule_create) X(mlx5dv_dr_table_create) X(mlx5dv_get_vfio_device_list) \
	X(mlx5dv_is_supported) X(mlx5dv_open_device) X(mlx5dv_pp_alloc) \
	X(mlx5dv_qp_ex_from_ibv_qp_ex) X(mlx5dv_reg_dmabuf_mr) X(mlx5dv_sched_leaf_create) \
	X(mlx5dv_sched_node_create) X(mlx5dv_var_import)

/* These return a count or a descriptor. */
#define FAIL_WITH_NEGATIVE(X) \
	X(mlx5dv_devx_get_event) X(mlx5dv_devx_uar_export_dmabuf_fd) \
	X(mlx5dv_qp_cancel_posted_send_wrs) X(mlx5dv_vfio_get_events_fd)

/* These return an errno value or nothing. */
#define FAIL_WITH_ERRNO(X) \
	X(mlx5dv_crypto_login) X(mlx5dv_crypto_login_destroy) X(mlx5dv_crypto_login_query) \
	X(mlx5dv_crypto_login_query_state) X(mlx5dv_crypto_logout) X(mlx5dv_dci_stream_id_reset) \
	X(mlx5dv_dek_destroy) X(mlx5dv_dek_query) X(mlx5dv_destroy_flow_matcher) \
	X(mlx5dv_destroy_mkey) X(mlx5dv_destroy_steering_anchor) X(mlx5dv_devx_cq_modify) \
	X(mlx5dv_devx_cq_query) X(mlx5dv_devx_destroy_cmd_comp) X(mlx5dv_devx_destroy_eq) \
	X(mlx5dv_devx_destroy_event_channel) X(mlx5dv_devx_free_msi_vector) \
	X(mlx5dv_devx_free_uar) X(mlx5dv_devx_general_cmd) X(mlx5dv_devx_get_async_cmd_comp) \
	X(mlx5dv_devx_ind_tbl_modify) X(mlx5dv_devx_ind_tbl_query) X(mlx5dv_devx_obj_destroy) \
	X(mlx5dv_devx_obj_export) X(mlx5dv_devx_obj_modify) X(mlx5dv_devx_obj_query) \
	X(mlx5dv_devx_obj_query_async) X(mlx5dv_devx_obj_unimport) X(mlx5dv_devx_qp_modify) \
	X(mlx5dv_devx_qp_query) X(mlx5dv_devx_query_eqn) X(mlx5dv_devx_srq_modify) \
	X(mlx5dv_devx_srq_query) X(mlx5dv_devx_subscribe_devx_event) \
	X(mlx5dv_devx_subscribe_devx_event_fd) X(mlx5dv_devx_umem_dereg) \
	X(mlx5dv_devx_umem_export) X(mlx5dv_devx_umem_unimport) X(mlx5dv_devx_wq_modify) \
	X(mlx5dv_devx_wq_query) X(mlx5dv_dr_action_destroy) X(mlx5dv_dr_action_modify_aso) \
	X(mlx5dv_dr_action_modify_flow_meter) X(mlx5dv_dr_aso_other_domain_link) \
	X(mlx5dv_dr_aso_other_domain_unlink) X(mlx5dv_dr_domain_allow_duplicate_rules) \
	X(mlx5dv_dr_domain_destroy) X(mlx5dv_dr_domain_set_reclaim_device_memory) \
	X(mlx5dv_dr_domain_sync) X(mlx5dv_dr_matcher_destroy) X(mlx5dv_dr_matcher_set_layout) \
	X(mlx5dv_dr_rule_destroy) X(mlx5dv_dr_table_destroy) X(mlx5dv_dump_dr_domain) \
	X(mlx5dv_dump_dr_matcher) X(mlx5dv_dump_dr_rule) X(mlx5dv_dump_dr_table) \
	X(mlx5dv_free_var) X(mlx5dv_get_clock_info) X(mlx5dv_get_data_direct_sysfs_path) \
	X(_mlx5dv_get_export_sizes) X(mlx5dv_init_obj) X(mlx5dv_map_ah_to_qp) \
	X(_mlx5dv_mkey_check) X(mlx5dv_modify_qp_lag_port) X(mlx5dv_modify_qp_sched_elem) \
	X(mlx5dv_modify_qp_udp_sport) X(mlx5dv_pp_free) X(mlx5dv_query_device) \
	X(_mlx5dv_query_port) X(mlx5dv_query_qp_lag_port) X(mlx5dv_reserved_qpn_alloc) \
	X(mlx5dv_reserved_qpn_dealloc) X(mlx5dv_sched_leaf_destroy) X(mlx5dv_sched_leaf_modify) \
	X(mlx5dv_sched_node_destroy) X(mlx5dv_sched_node_modify) X(mlx5dv_set_context_attr) \
	X(mlx5dv_var_export) X(mlx5dv_var_unimport) X(mlx5dv_vfio_process_events)
/* clang-format on */

#define UNIMPLEMENTED_CALLS(X) FAIL_WITH_NULL(X) FAIL_WITH_NEGATIVE(X) FAIL_WITH_ERRNO(X)
