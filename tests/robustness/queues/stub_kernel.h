/*
 * A kernel that grants every command, under the real libibverbs and the provider's own objects.
 * No adapter stands behind it: it only notes where the rings are, so that a test can read WQEs and
 * write CQEs of its own making. It serves one context with one CQ.
 */
#pragma once

#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>
#include <stdbool.h>

enum {
	INFINIBAND_PORT = 1,
	ETHERNET_PORT = 2,
	NULL_KEY = 0x700,
	MOST_TSO_PAYLOAD = 1 << 18,
	/* The BlueFlame registers of a doorbell page, each of two halves. */
	REGISTERS = 2,
	REGISTER_SIZE = 512,
	LARGEST_CQE = 128,
};

struct ring {
	uint8_t *bytes;
	uint32_t entries, stride;
	__be32 *record;
};

struct stub_kernel {
	bool wants_frame_headers; /* in the WQE; set it before opening */
	struct ring cq;
	uint32_t cqes_written;
	struct mlx5_ib_clock_info *clock;

	/* Of the queue that was created last. */
	struct ring send_ring, receive_ring;
	uint8_t *registers;
	uint32_t user_index;
};

extern struct stub_kernel stub_kernel;

struct ibv_context *stub_kernel_open(void);
void stub_kernel_close(struct ibv_context *context);
/* What mlx5dv_create_qp would do, which is not linked in. */
struct ibv_qp *create_out_of_order_qp(struct ibv_context *context,
				      struct ibv_qp_init_attr_ex *attr);
/* The instruction set in use, which is less than MLXV_ISA where the processor lacks that. */
const char *data_path_name(void);

/* Appends an entry to the CQ, with the owner bit of the lap that it falls on. */
void stub_kernel_write_cqe(const uint8_t *entry);

static inline uint8_t *ring_entry(const struct ring *ring, uint32_t position)
{
	return ring->bytes + (size_t)(position & (ring->entries - 1)) * ring->stride;
}

/* A long CQE has its fields in the second half. */
static inline struct mlx5_cqe64 *cqe_fields(uint8_t *entry)
{
	return (struct mlx5_cqe64 *)(entry + stub_kernel.cq.stride) - 1;
}
