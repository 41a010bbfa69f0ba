/*
 * libibverbs' ibv_cmd_* helpers, which turn a verb into a kernel command. They are private symbols
 * whose version changes with the release, so helpers.c looks them up and we call them through
 * `ibv_cmd`. Each returns an errno value.
 */
#pragma once

#include "kernel-abi/method.h"
#include "kernel-abi/operations.h"

/* A buffer from messages.h, and its size. */
#define MESSAGE void *, size_t

/*
 * create_qp_ex2 and reg_dmabuf_mr gained their last parameter in later releases. Earlier ones
 * never look at it, which every calling convention that we run on allows; so that reg_dmabuf_mr
 * cannot drop rights unseen, it fails there with EOPNOTSUPP if it is given any.
 */
/* clang-format off */
#define VERBS_HELPERS(HELPER) \
	HELPER(advise_mr, (struct ibv_pd *, enum ibv_advise_mr_advice, uint32_t, struct ibv_sge *, uint32_t)) \
	HELPER(alloc_dm, (struct ibv_context *, const struct ibv_alloc_dm_attr *, struct verbs_dm *, struct method *)) \
	HELPER(alloc_mw, (struct ibv_pd *, enum ibv_mw_type, struct ibv_mw *, MESSAGE, MESSAGE)) \
	HELPER(alloc_pd, (struct ibv_context *, struct ibv_pd *, MESSAGE, MESSAGE)) \
	HELPER(attach_mcast, (struct ibv_qp *, const union ibv_gid *, uint16_t)) \
	HELPER(close_xrcd, (struct verbs_xrcd *)) \
	HELPER(create_ah, (struct ibv_pd *, struct ibv_ah *, struct ibv_ah_attr *, MESSAGE)) \
	HELPER(create_counters, (struct ibv_context *, struct ibv_counters_init_attr *, struct verbs_counters *, struct method *)) \
	HELPER(create_cq_ex, (struct ibv_context *, const struct ibv_cq_init_attr_ex *, void *, union verbs_cq *, MESSAGE, MESSAGE, uint32_t)) \
	HELPER(create_flow, (struct ibv_qp *, struct ibv_flow *, struct ibv_flow_attr *, MESSAGE)) \
	HELPER(create_flow_action_esp, (struct ibv_context *, struct ibv_flow_action_esp_attr *, struct verbs_flow_action *, struct method *)) \
	HELPER(create_qp_ex2, (struct ibv_context *, union verbs_qp *, struct ibv_qp_init_attr_ex *, MESSAGE, MESSAGE, struct method *)) \
	HELPER(create_rwq_ind_table, (struct ibv_context *, struct ibv_rwq_ind_table_init_attr *, struct ibv_rwq_ind_table *, MESSAGE)) \
	HELPER(create_srq_ex, (struct ibv_context *, struct verbs_srq *, struct ibv_srq_init_attr_ex *, MESSAGE, MESSAGE)) \
	HELPER(create_wq, (struct ibv_context *, struct ibv_wq_init_attr *, struct ibv_wq *, MESSAGE, MESSAGE)) \
	HELPER(dealloc_mw, (struct ibv_mw *)) \
	HELPER(dealloc_pd, (struct ibv_pd *)) \
	HELPER(dereg_mr, (struct verbs_mr *)) \
	HELPER(destroy_ah, (struct ibv_ah *)) \
	HELPER(destroy_counters, (struct verbs_counters *)) \
	HELPER(destroy_cq, (struct ibv_cq *)) \
	HELPER(destroy_flow, (struct ibv_flow *)) \
	HELPER(destroy_flow_action, (struct verbs_flow_action *)) \
	HELPER(destroy_qp, (struct ibv_qp *)) \
	HELPER(destroy_rwq_ind_table, (struct ibv_rwq_ind_table *)) \
	HELPER(destroy_srq, (struct ibv_srq *)) \
	HELPER(destroy_wq, (struct ibv_wq *)) \
	HELPER(detach_mcast, (struct ibv_qp *, const union ibv_gid *, uint16_t)) \
	HELPER(free_dm, (struct verbs_dm *)) \
	HELPER(get_context, (struct verbs_context *, MESSAGE, void *, MESSAGE)) \
	HELPER(modify_cq, (struct ibv_cq *, struct ibv_modify_cq_attr *, MESSAGE)) \
	HELPER(modify_flow_action_esp, (struct verbs_flow_action *, struct ibv_flow_action_esp_attr *, struct method *)) \
	HELPER(modify_qp, (struct ibv_qp *, struct ibv_qp_attr *, int, MESSAGE)) \
	HELPER(modify_qp_ex, (struct ibv_qp *, struct ibv_qp_attr *, int, MESSAGE, MESSAGE)) \
	HELPER(modify_srq, (struct ibv_srq *, struct ibv_srq_attr *, int, MESSAGE)) \
	HELPER(modify_wq, (struct ibv_wq *, struct ibv_wq_attr *, MESSAGE)) \
	HELPER(open_qp, (struct ibv_context *, union verbs_qp *, int, struct ibv_qp_open_attr *, MESSAGE, MESSAGE)) \
	HELPER(open_xrcd, (struct ibv_context *, struct verbs_xrcd *, int, struct ibv_xrcd_init_attr *, MESSAGE, MESSAGE)) \
	HELPER(query_context, (struct ibv_context *, struct method *)) \
	HELPER(query_device_any, (struct ibv_context *, const struct ibv_query_device_ex_input *, struct ibv_device_attr_ex *, size_t, void *, size_t *)) \
	HELPER(query_mr, (struct ibv_pd *, struct verbs_mr *, uint32_t)) \
	HELPER(query_port, (struct ibv_context *, uint8_t, struct ibv_port_attr *, MESSAGE)) \
	HELPER(query_qp, (struct ibv_qp *, struct ibv_qp_attr *, int, struct ibv_qp_init_attr *, MESSAGE)) \
	HELPER(query_srq, (struct ibv_srq *, struct ibv_srq_attr *, MESSAGE)) \
	HELPER(read_counters, (struct verbs_counters *, uint64_t *, uint32_t, uint32_t, struct method *)) \
	HELPER(reg_dm_mr, (struct ibv_pd *, struct verbs_dm *, uint64_t, size_t, unsigned int, struct verbs_mr *, struct method *)) \
	HELPER(reg_dmabuf_mr, (struct ibv_pd *, uint64_t, size_t, uint64_t, int, int, struct verbs_mr *, struct method *)) \
	HELPER(reg_mr, (struct ibv_pd *, void *, size_t, uint64_t, int, struct verbs_mr *, MESSAGE, MESSAGE)) \
	HELPER(rereg_mr, (struct verbs_mr *, uint32_t, void *, size_t, uint64_t, int, struct ibv_pd *, MESSAGE, MESSAGE)) \
	HELPER(resize_cq, (struct ibv_cq *, int, MESSAGE, MESSAGE))

/*
 * These are null before the release given, which brought the operations that call them too.
 * export_dmabuf_fd returns a descriptor, or -1 with errno set.
 */
#define VERBS_LATER_HELPERS(LATER) \
	LATER(59, alloc_dmah, (struct ibv_context *, struct verbs_dmah *, struct verbs_dmah_attr *)) \
	LATER(59, free_dmah, (struct verbs_dmah *)) \
	LATER(59, reg_mr_ex, (struct ibv_pd *, struct verbs_mr *, struct verbs_mr_attr *)) \
	LATER(62, export_dmabuf_fd, (struct ibv_context *, off_t)) \
	LATER(62, query_port_speed, (struct ibv_context *, uint32_t, uint64_t *))
/* clang-format on */

#define HELPER_MEMBER(name, parameters) FUNCTION_MEMBER(int, name, parameters)
#define LATER_HELPER_MEMBER(release, name, parameters) HELPER_MEMBER(name, parameters)

struct verbs_helpers {
	VERBS_HELPERS(HELPER_MEMBER)
	VERBS_LATER_HELPERS(LATER_HELPER_MEMBER)
	int (*execute_ioctl)(struct ibv_context *, struct method *);
	struct ibv_context *(*open_device)(struct ibv_device *, void *private_data);
	/* What ibv_create_cq_ex does once the provider has made the CQ. */
	void (*init_cq)(struct ibv_cq *, struct ibv_context *, struct ibv_comp_channel *, void *);
	/* Whether to take a device's removal for the end of its objects. */
	const bool *removal_destroys;
	int (*query_gid_type)(struct ibv_context *, uint8_t, unsigned int, enum verbs_gid_type *);

	/* These need to know the release, so call them through release.h. */
	void *(*alloc_context)(struct ibv_device *, int, size_t, size_t, uint32_t);
	void (*uninit_context)(struct verbs_context *);
	void (*set_ops)(struct verbs_context *, void *const *);
};

extern struct verbs_helpers ibv_cmd;

/* Fills `ibv_cmd`. Returns false unless the library has just the helpers that its release had. */
bool verbs_bind_helpers(void);

/* Exported under a public version by every release, but declared in no installed header. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);
const char *ibv_get_sysfs_path(void);
int ibv_read_sysfs_file(const char *directory, const char *file, char *text, size_t size);
