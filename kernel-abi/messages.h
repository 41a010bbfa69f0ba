/*
 * The buffers that the ibv_cmd helpers take. Each starts with a core part that the helper fills or
 * reads, and which we need only make room for. What mlx5 adds must follow it without padding.
 */
#pragma once

#include <assert.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

#define REQUEST_SIZE(name) (sizeof(struct ib_uverbs_cmd_hdr) + sizeof(struct ib_uverbs_##name))
#define EX_REQUEST_SIZE(name) (sizeof(struct ib_uverbs_ex_cmd_hdr) + REQUEST_SIZE(ex_##name))
#define REPLY_SIZE(name) sizeof(struct ib_uverbs_##name##_resp)

/* These expand to a helper's two arguments, buffer and size. CORE_ONLY is one that is all zero. */
#define CORE_ONLY(size) (uint64_t[((size) + 7) / 8]){ 0 }, (size)
#define WITH_DRIVER(message) &(message), sizeof((message).core) + sizeof((message).driver)

#define DECLARE_MESSAGE(name, core_size, driver_struct) \
	struct name {                                   \
		alignas(8) uint8_t core[core_size];     \
		struct driver_struct driver;            \
	};                                              \
	static_assert(offsetof(struct name, driver) == (core_size), #name " has padding")

DECLARE_MESSAGE(context_request, REQUEST_SIZE(get_context), mlx5_ib_alloc_ucontext_req_v2);
DECLARE_MESSAGE(context_reply, REPLY_SIZE(get_context), mlx5_ib_alloc_ucontext_resp);
DECLARE_MESSAGE(pd_reply, REPLY_SIZE(alloc_pd), mlx5_ib_alloc_pd_resp);
DECLARE_MESSAGE(ah_reply, REPLY_SIZE(create_ah), mlx5_ib_create_ah_resp);
DECLARE_MESSAGE(cq_request, EX_REQUEST_SIZE(create_cq), mlx5_ib_create_cq);
DECLARE_MESSAGE(cq_reply, REPLY_SIZE(ex_create_cq), mlx5_ib_create_cq_resp);
DECLARE_MESSAGE(resize_request, REQUEST_SIZE(resize_cq), mlx5_ib_resize_cq);
DECLARE_MESSAGE(srq_request, REQUEST_SIZE(create_xsrq), mlx5_ib_create_srq);
DECLARE_MESSAGE(srq_reply, REPLY_SIZE(create_srq), mlx5_ib_create_srq_resp);
DECLARE_MESSAGE(qp_request, EX_REQUEST_SIZE(create_qp), mlx5_ib_create_qp);
DECLARE_MESSAGE(rss_request, EX_REQUEST_SIZE(create_qp), mlx5_ib_create_qp_rss);
DECLARE_MESSAGE(qp_reply, REPLY_SIZE(ex_create_qp), mlx5_ib_create_qp_resp);
DECLARE_MESSAGE(modify_qp_request, EX_REQUEST_SIZE(modify_qp), mlx5_ib_modify_qp);
DECLARE_MESSAGE(modify_qp_reply, REPLY_SIZE(ex_modify_qp), mlx5_ib_modify_qp_resp);
DECLARE_MESSAGE(wq_request, EX_REQUEST_SIZE(create_wq), mlx5_ib_create_wq);
DECLARE_MESSAGE(wq_reply, REPLY_SIZE(ex_create_wq), mlx5_ib_create_wq_resp);
DECLARE_MESSAGE(modify_wq_request, EX_REQUEST_SIZE(modify_wq), mlx5_ib_modify_wq);

/* The one reply whose core part we read, for the firmware version. */
struct device_reply {
	struct ib_uverbs_ex_query_device_resp core;
	struct mlx5_ib_query_device_resp driver;
};
static_assert(offsetof(struct device_reply, driver) == 304, "where libibverbs expects our part");
