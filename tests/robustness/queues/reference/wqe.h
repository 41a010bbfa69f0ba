/*
 * The WQE that a send request must become, or that it must be refused. This is written from the
 * adapter's layouts and docs/usage.md, a byte at a time, and shares nothing with the provider.
 */
#pragma once

#include <infiniband/mlx5dv.h>
#include <stdbool.h>

#include "support/post.h"

enum {
	MOST_SGES = 32,
	MOST_TSO_HEADER_BYTES = 96,
	L2_HEADER_BYTES = 18,
	PEER_LID = 0x1234,
	PEER_SL = 5,
	WQE_ROOM = 4096, /* also for one that turns out too long */
};

/* The SGEs that are not empty. */
struct scatter_list {
	struct ibv_sge sges[MOST_SGES];
	int count;
};

struct wqe {
	uint8_t bytes[WQE_ROOM];
	bool ignored[WQE_ROOM]; /* padding, and what only the differential tests know */
	size_t size;
	size_t header_size; /* the part that an ibv_wr_* builder takes before any setter */
	struct scatter_list data;
};

/* What a WQE depends on beside its request. */
struct wqe_setting {
	const struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	enum post_api api;
	bool signal_all;
	bool underlay;
	bool follows_key_change;
	uint16_t index;
	uint16_t frame_header_bytes; /* that the adapter needs in the WQE */
};

/* Returns false if the request is invalid. */
bool wqe_encode(struct wqe *wqe, const struct wqe_setting *setting, const struct ibv_send_wr *wr);

/* Returns false if an SGE is too long for a segment. */
bool scatter_list_from(struct scatter_list *list, const struct ibv_sge *sges, int count);

static inline bool is_key_change(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_BIND_MW;
}

static inline bool is_atomic_operation(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool fetches_data(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic_operation(opcode);
}

static inline struct mlx5_wqe_ctrl_seg *wqe_control(struct wqe *wqe)
{
	return (struct mlx5_wqe_ctrl_seg *)wqe->bytes;
}
