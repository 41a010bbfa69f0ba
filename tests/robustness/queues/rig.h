/* A CQ, an SRQ and a few QPs on the stub kernel, each beside its reference. */
#pragma once

#include "reference/poller.h"

enum {
	RIG_QPS = 3,
};

struct rig_plan {
	uint32_t head_start; /* of every counter */
	int cq_size;
	bool long_cqes;
	bool wants_frame_headers;
	bool callers_memory; /* whose rings, unlike the provider's, start out full of junk */
	uint64_t more_wc_flags;
	struct ibv_srq_attr srq;
};

struct qp_plan {
	enum ibv_qp_type type;
	struct ibv_qp_cap cap;
	uint64_t send_ops;
	bool signal_all, uses_srq;
	bool underlay;	   /* UD with a source QPN, for IP over InfiniBand */
	bool out_of_order; /* as by MLX5DV_QP_CREATE_OOO_DP */
};

struct rig_qp {
	struct ibv_qp *qp;
	uint32_t user_index;
	struct sender sender;
	struct receiver own_receiver;
	struct receiver *receiver; /* that one, or the SRQ */
};

struct rig {
	uint32_t head_start;
	struct ibv_context *context;
	struct ibv_pd *pd, *domain;
	struct ibv_ah *ah;
	struct poller poller;
	struct receiver srq;
	struct rig_qp qps[RIG_QPS];
};

/* The rig starts without QPs. */
struct rig *rig_new(const struct rig_plan *plan);
void rig_free(struct rig *rig);

/* Creates a QP in RESET, and destroys the one that was in its place. */
void rig_create_qp(struct rig *rig, struct rig_qp *qp, const struct qp_plan *plan);
void rig_destroy_qp(struct rig *rig, struct rig_qp *qp);
/* Goes through RESET to `state`, which is RESET, INIT, RTS or, straight from INIT, ERR. */
void rig_restart_qp(struct rig *rig, struct rig_qp *qp, enum ibv_qp_state state);
