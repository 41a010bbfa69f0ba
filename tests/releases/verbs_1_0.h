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
	void *owners[2];
	uint32_t handle, lkey, rkey;
};

struct old_qp {
	void *relatives[6];
	uint32_t handle, number;
};

struct old_qp_shape {
	void *cookie;
	struct old_cq *sends_to, *receives_to;
	void *shared_receives;
	struct ibv_qp_cap capacity;
	enum ibv_qp_type type;
	int signals_all;
};

/* Today the id comes before the link. */
#define OLD_REQUEST_HEAD      \
	void *link;           \
	uint64_t id;          \
	struct ibv_sge *sges; \
	int sge_count

struct old_receive {
	OLD_REQUEST_HEAD;
};

struct old_send {
	OLD_REQUEST_HEAD;
	enum ibv_wr_opcode opcode;
	int flags;
	__be32 immediate;
	union {
		struct {
			uint64_t address;
			uint32_t key;
		} memory;
		struct {
			struct old_ah *route;
			uint32_t qp_number, qkey;
		} peer;
		uint64_t room_for_an_atomic[4];
	};
};

/* The data path was inline code that called through this. */
struct old_context {
	struct old_device *device;
	void *control_verbs[7];
	int (*poll_cq)(struct old_cq *, int, struct ibv_wc *);
	void *cq_srq_and_qp_verbs[13];
	int (*post_send)(struct old_qp *, struct old_send *, struct old_send **);
	int (*post_recv)(struct old_qp *, struct old_receive *, struct old_receive **);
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
OLD_VERB(struct old_qp *, create_qp, (struct old_pd *, struct old_qp_shape *));
OLD_VERB(int, modify_qp, (struct old_qp *, struct ibv_qp_attr *, int));
OLD_VERB(int, destroy_qp, (struct old_qp *));
OLD_VERB(struct old_ah *, create_ah, (struct old_pd *, struct ibv_ah_attr *));
OLD_VERB(int, destroy_ah, (struct old_ah *));
