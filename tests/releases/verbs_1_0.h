/*
 * The verbs as a program built against libibverbs 1.0 sees them. No header has these layouts any
 * more, but the library still serves them under the symbol version IBVERBS_1.0. Each object
 * is declared only as far as the last member that we read. Types that never changed are today's.
 */
#pragma once

#include <infiniband/verbs.h>

struct old_device;
struct old_pd;
struct old_ah;
struct old_cq;

struct old_mr {
	struct old_context *context;
	struct old_pd *pd;
	uint32_t handle, lkey, rkey;
};

struct old_qp {
	struct old_context *context;
	void *qp_context;
	struct old_pd *pd;
	struct old_cq *send_cq, *recv_cq;
	void *srq;
	uint32_t handle, qp_num;
};

struct old_qp_init_attr {
	void *qp_context;
	struct old_cq *send_cq, *recv_cq;
	void *srq;
	struct ibv_qp_cap cap;
	enum ibv_qp_type qp_type;
	int sq_sig_all;
};

/* Today, wr_id comes before next. */
struct old_send_wr {
	struct old_send_wr *next;
	uint64_t wr_id;
	struct ibv_sge *sg_list;
	int num_sge;
	enum ibv_wr_opcode opcode;
	int send_flags;
	__be32 imm_data;
	union {
		struct {
			uint64_t remote_addr;
			uint32_t rkey;
		} rdma;
		struct {
			uint64_t remote_addr, compare_add, swap;
			uint32_t rkey;
		} atomic;
		struct {
			struct old_ah *ah;
			uint32_t remote_qpn, remote_qkey;
		} ud;
	} wr;
};

struct old_recv_wr {
	struct old_recv_wr *next;
	uint64_t wr_id;
	struct ibv_sge *sg_list;
	int num_sge;
};

/* The data path was inline code that called through this. */
struct old_context {
	struct old_device *device;
	void *control_verbs[7];
	int (*poll_cq)(struct old_cq *, int, struct ibv_wc *);
	void *cq_srq_and_qp_verbs[13];
	int (*post_send)(struct old_qp *, struct old_send_wr *, struct old_send_wr **);
	int (*post_recv)(struct old_qp *, struct old_recv_wr *, struct old_recv_wr **);
};

#define OLD_VERB(result, name, parameters) \
	result old_##name parameters;      \
	__asm__(".symver old_" #name ", ibv_" #name "@IBVERBS_1.0")

OLD_VERB(struct old_device **, get_device_list, (int *));
OLD_VERB(void, free_device_list, (struct old_device **));
OLD_VERB(struct old_context *, open_device, (struct old_device *));
OLD_VERB(int, close_device, (struct old_context *));
OLD_VERB(int, query_port, (struct old_context *, uint8_t, struct ibv_port_attr *));
OLD_VERB(struct old_pd *, alloc_pd, (struct old_context *));
OLD_VERB(int, dealloc_pd, (struct old_pd *));
OLD_VERB(struct old_mr *, reg_mr, (struct old_pd *, void *, size_t, int));
OLD_VERB(int, dereg_mr, (struct old_mr *));
OLD_VERB(struct old_cq *, create_cq, (struct old_context *, int, void *, void *, int));
OLD_VERB(int, destroy_cq, (struct old_cq *));
OLD_VERB(struct old_qp *, create_qp, (struct old_pd *, struct old_qp_init_attr *));
OLD_VERB(int, modify_qp, (struct old_qp *, struct ibv_qp_attr *, int));
OLD_VERB(int, destroy_qp, (struct old_qp *));
OLD_VERB(struct old_ah *, create_ah, (struct old_pd *, struct ibv_ah_attr *));
OLD_VERB(int, destroy_ah, (struct old_ah *));
