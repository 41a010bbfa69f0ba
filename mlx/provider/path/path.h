/*
 * The data path's entry points. The sources beside this file are compiled once for each instruction
 * set, and a context picks the best set that the processor has. Those that send are also compiled
 * once for each layout of WQE, and a QP picks its own.
 */
#pragma once

#include "mlx/provider/queue/sq.h"

struct cq;

struct sender {
	post_send_function *post_send;
	void (*offer_builders)(struct ibv_qp_ex *qp);
};

struct data_path {
	const char *name;
	const struct sender *connected, *xrc, *datagram, *dynamic, *ethernet, *ethernet_l2;
	int (*post_recv)(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*post_wq_recv)(struct ibv_wq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*post_srq_recv)(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*poll_cq)(struct ibv_cq *, int, struct ibv_wc *);
	void (*offer_polling)(struct cq *cq);
};

/* MLXV_ISA may name a lesser one than the processor allows. */
const struct data_path *best_data_path(void);
const struct sender *sender_for(const struct data_path *path, const struct sq *sq);

#define JOINED(first, second) JOINED_AS_IS(first, second)
#define JOINED_AS_IS(first, second) first##_##second

/* Gives each copy of a function a name of its own. The build defines ISA. */
#define WITH_ISA(name) JOINED(name, ISA)

#ifdef ISA
extern const struct data_path WITH_ISA(data_path);
extern const struct sender WITH_ISA(sender_connected), WITH_ISA(sender_xrc),
	WITH_ISA(sender_datagram), WITH_ISA(sender_dynamic), WITH_ISA(sender_ethernet),
	WITH_ISA(sender_ethernet_l2);

int WITH_ISA(post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int WITH_ISA(post_wq_recv)(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int WITH_ISA(post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			    struct ibv_recv_wr **bad_wr);
int WITH_ISA(poll_cq)(struct ibv_cq *ibv, int most, struct ibv_wc *wc);
void WITH_ISA(offer_polling)(struct cq *cq);
#endif
