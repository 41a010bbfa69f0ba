/*
 * The layout of a work queue entry. A WQE is a run of 16-byte units. On a send queue it starts with
 * a control segment and fills whole 64-byte blocks.
 */
#pragma once

#include <assert.h>
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "mlx/provider/base/compiler.h"

#define UNIT_SIZE 16U
#define BLOCK_SIZE 64U
#define UNITS_PER_BLOCK (BLOCK_SIZE / UNIT_SIZE)
/* The control segment has six bits for the size. */
#define WQE_MOST_UNITS 63U
/* In a data segment's count, the top bit means inline and zero means 2 GiB. */
#define SEGMENT_MOST_BYTES 0x7fffffffU
#define ATOMIC_BYTES 8U

struct inline_segment {
	__be32 byte_count;
	uint8_t bytes[12]; /* and on through the following units */
};

/* The first unit of mlx5_wqe_eth_seg. The frame's headers start here and run on. */
struct ethernet_segment {
	__be32 reserved0;
	uint8_t checksums;
	uint8_t reserved1;
	__be16 mss;
	__be32 reserved2;
	__be16 header_size;
	uint8_t header[2];
};

/* Opens each receive WQE of a queue with signatures. */
struct signature_segment {
	uint8_t reserved0[4];
	uint8_t signature;
	uint8_t reserved1[11];
};

union unit {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_raddr_seg remote;
	struct mlx5_wqe_data_seg pointer;
	struct mlx5_wqe_srq_next_seg link;
	struct inline_segment inlined;
	struct ethernet_segment ethernet;
	struct signature_segment signature;
	__be64 wide[2];
	__be32 word[4];
	uint8_t byte[UNIT_SIZE];
};
static_assert(sizeof(union unit) == UNIT_SIZE, "every segment above is one unit");
static_assert(offsetof(struct ethernet_segment, header) ==
		      offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start),
	      "ethernet_segment");

#define UNITS_OF(type) ((unsigned int)(sizeof(type) / UNIT_SIZE))
#define DATAGRAM_UNITS UNITS_OF(struct mlx5_wqe_av)

/* Bytes of the control segment's first two words. */
#define CONTROL_OPCODE_BYTE 3
#define CONTROL_UNITS_BYTE 7

/* Those two words, which are also the doorbell, are a sum of these. */
#define CONTROL_MODIFIER(modifier) ((uint64_t)(modifier) << 56)
#define CONTROL_INDEX(index) ((uint64_t)(uint16_t)(index) << 40)
#define CONTROL_OPCODE(opcode) ((uint64_t)(opcode) << 32)
#define CONTROL_QUEUE(number) ((uint32_t)(number) << 8)
#define CONTROL_UNITS(units) ((uint64_t)(units))

struct control {
	uint64_t shape; /* CONTROL_MODIFIER, CONTROL_OPCODE and CONTROL_UNITS */
	uint32_t queue; /* CONTROL_QUEUE */
	uint32_t index; /* only the low half counts */
	uint8_t flags;
	__be32 immediate;
};

INLINE unsigned int blocks_for(unsigned int units)
{
	return (units + UNITS_PER_BLOCK - 1) / UNITS_PER_BLOCK;
}

INLINE union unit *unit_at(union unit *start, size_t offset)
{
	return (union unit *)((uint8_t *)start + offset);
}

/* Of its first block, modulo 2^16. */
INLINE uint16_t wqe_index(const union unit *wqe)
{
	return be64toh(wqe->wide[0]) / CONTROL_INDEX(1);
}

INLINE unsigned int wqe_units(const union unit *wqe)
{
	return wqe->byte[CONTROL_UNITS_BYTE];
}

INLINE unsigned int wqe_opcode(const union unit *wqe)
{
	return wqe->byte[CONTROL_OPCODE_BYTE];
}

INLINE bool fetches_old_value(unsigned int adapter_opcode)
{
	return adapter_opcode == MLX5_OPCODE_ATOMIC_CS || adapter_opcode == MLX5_OPCODE_ATOMIC_FA;
}

INLINE unsigned int ethernet_units(unsigned int header_size)
{
	return (offsetof(struct ethernet_segment, header) + header_size + UNIT_SIZE - 1) /
	       UNIT_SIZE;
}

INLINE uint8_t *ethernet_header(union unit *at)
{
	return (uint8_t *)at + offsetof(struct ethernet_segment, header);
}

#define INLINE_COUNT_SIZE offsetof(struct inline_segment, bytes)

INLINE unsigned int inline_units(size_t length)
{
	return (INLINE_COUNT_SIZE + length + UNIT_SIZE - 1) / UNIT_SIZE;
}

INLINE uint8_t *inline_bytes(union unit *at)
{
	return (uint8_t *)at + INLINE_COUNT_SIZE;
}

/* One signed comparison rules out both counts that the adapter would misread. */
INLINE bool fits_a_segment(uint32_t length)
{
	return (int32_t)length > 0;
}

/* WQE signatures are the complement of this. */
static inline uint8_t xor_of_bytes(const void *start, size_t size)
{
	const uint8_t *bytes = start;
	uint8_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum ^= bytes[i];
	return sum;
}
