/*
 * The structures that libibverbs shares with its providers but does not install. Their layouts are
 * the same in every release that release.c lists, except where a comment says otherwise.
 */
#pragma once

#include <assert.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <time.h>

/* A size or offset as libibverbs has it under the 64-bit and the 32-bit ABIs. */
#define BY_WORD_SIZE(wide, narrow) (sizeof(void *) == 8 ? (wide) : (narrow))

enum verbs_match_kind {
	VERBS_MATCH_END = 0,
	VERBS_MATCH_PCI = 1,
	VERBS_MATCH_DRIVER_ID = 3,
};

struct verbs_match_ent {
	const void *driver_data;
	uint64_t driver_id;
	uint16_t vendor;
	uint16_t device;
	uint8_t kind;
};

/* A device that the kernel lists, before any provider has claimed it. */
struct verbs_sysfs_dev {
	void *list_links[2];
	void *provider_data;
	const struct verbs_match_ent *match;
	unsigned int flags;
	char sysfs_name[IBV_SYSFS_NAME_MAX];
	dev_t sysfs_cdev;
	char ibdev_name[IBV_SYSFS_NAME_MAX];
	char ibdev_path[IBV_SYSFS_PATH_MAX];
	/* The library's further fields are its own. */
};
static_assert(offsetof(struct verbs_sysfs_dev, match) == BY_WORD_SIZE(24, 12), "verbs_sysfs_dev");

struct verbs_device {
	struct ibv_device device;
	const struct verbs_device_ops *ops;
	int refcount;
	void *list_links[2];
	struct verbs_sysfs_dev *sysfs;
	uint64_t core_support;
};
static_assert(offsetof(struct verbs_device, sysfs) == BY_WORD_SIZE(696, 672), "verbs_device");

struct verbs_device_ops {
	const char *name;
	uint32_t match_min_abi_version;
	uint32_t match_max_abi_version;
	const struct verbs_match_ent *match_table;
	const struct verbs_device_ops **static_providers;
	bool (*match_device)(struct verbs_sysfs_dev *);
	struct verbs_context *(*alloc_context)(struct ibv_device *, int cmd_fd, void *private_data);
	struct verbs_context *(*import_context)(struct ibv_device *, int cmd_fd);
	struct verbs_device *(*alloc_device)(struct verbs_sysfs_dev *);
	void (*uninit_device)(struct verbs_device *);
};
static_assert(sizeof(struct verbs_device_ops) == BY_WORD_SIZE(72, 40), "verbs_device_ops");

enum verbs_mr_type {
	VERBS_MR_REGISTERED,
	VERBS_MR_NULL,
	VERBS_MR_IMPORTED,
	VERBS_MR_DMABUF,
};

struct verbs_mr {
	struct ibv_mr ibv;
	enum verbs_mr_type type;
	int access;
};
static_assert(sizeof(struct verbs_mr) == BY_WORD_SIZE(56, 36), "verbs_mr");

union verbs_cq {
	struct ibv_cq ibv;
	struct ibv_cq_ex ex;
};
static_assert(sizeof(void *) != 8 || sizeof(pthread_mutex_t) != 40 || sizeof(union verbs_cq) == 288,
	      "verbs_cq");

/*
 * The library keeps a mask and an XRC domain behind ibv_qp_ex, which has gained builders over the
 * releases. So only release.c knows where they are, and this leaves room for the longest.
 */
#define VERBS_QP_FIRST_TAIL (offsetof(struct ibv_qp_ex, wr_abort) + sizeof(void *))
#define VERBS_QP_MOST_ADDED_BUILDERS 2

union verbs_qp {
	struct ibv_qp ibv;
	struct ibv_qp_ex ex;
	uint8_t room[VERBS_QP_FIRST_TAIL + (VERBS_QP_MOST_ADDED_BUILDERS + 3) * sizeof(void *)];
};

struct verbs_xrcd {
	struct ibv_xrcd ibv;
	uint32_t comp_mask;
	uint32_t handle;
};

struct verbs_srq {
	struct ibv_srq ibv;
	enum ibv_srq_type type;
	struct verbs_xrcd *xrcd;
	struct ibv_cq *cq;
	uint32_t srq_num;
};

struct verbs_dm {
	struct ibv_dm ibv;
	uint32_t handle;
};
static_assert(sizeof(struct verbs_dm) == BY_WORD_SIZE(40, 24), "verbs_dm");

struct verbs_counters {
	struct ibv_counters ibv;
	uint32_t handle;
};

struct verbs_flow_action {
	struct ibv_flow_action ibv;
	uint32_t handle;
	int type;
};

enum verbs_gid_type {
	VERBS_GID_IB_OR_ROCE_V1,
	VERBS_GID_ROCE_V2,
};

/* Lets ibv_cmd.create_cq_ex use the plain command even though timestamps were asked for. */
#define VERBS_CQ_TIMESTAMPS_NEED_NO_EXTENSION 1
