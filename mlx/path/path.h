/*
 * The data path's entry points. The sources beside this file are compiled once for each instruction
 * set, and a context picks the best set that the processor has.
 */
#pragma once

#include "mlx/queue/cq.h"
#include "mlx/queue/sq.h"

struct data_path {
	const char *name;
	post_send_function *(*post_send_for)(enum transport transport);
	void (*offer_builders)(struct ibv_qp_ex *qp);
	int (*post_recv)(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*post_wq_recv)(struct ibv_wq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*post_srq_recv)(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
	int (*poll_cq)(struct ibv_cq *, int, struct ibv_wc *);
	void (*offer_polling)(struct cq *cq);
};

/* MLXV_ISA may name a lesser one than the processor allows. */
const struct data_path *best_data_path(void);

/* Gives each copy of a function a name of its own. The build defines ISA. */
#define WITH_ISA(name) WITH_ISA_EXPANDED(name, ISA)
#define WITH_ISA_EXPANDED(name, isa) WITH_ISA_PASTED(name, isa)
#define WITH_ISA_PASTED(name, isa) name##_##isa

#ifdef ISA
extern const struct data_path WITH_ISA(data_path);

post_send_function *WITH_ISA(post_send_for)(enum transport transport);
void WITH_ISA(offer_builders)(struct ibv_qp_ex *qp);
int WITH_ISA(post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int WITH_ISA(post_wq_recv)(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int WITH_ISA(post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			    struct ibv_recv_wr **bad_wr);
int WITH_ISA(poll_cq)(struct ibv_cq *ibv, int most, struct ibv_wc *wc);
void WITH_ISA(offer_polling)(struct cq *cq);

/* A send with invalidate, a request with empty SGEs, or the one after a key change. */
bool WITH_ISA(append_nearly_plain)(struct sq *sq, const struct ibv_send_wr *wr);
bool WITH_ISA(append_key_change)(struct sq *sq, const struct ibv_send_wr *wr);
/* Without a payload, this is the header that an ibv_wr_* setter completes. */
bool WITH_ISA(append_segmentation)(struct sq *sq, const struct ibv_send_wr *wr,
				   const struct ibv_sge *payload);
#endif
