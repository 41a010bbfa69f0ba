/*
 * The segments of a work queue entry. A WQE is a run of 16-byte units. On a send queue it starts
 * with a control segment and fills whole 64-byte blocks. These functions write contiguous memory
 * and know nothing of rings.
 */
#pragma once

#include <assert.h>
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "mlx/hw/copy.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define UNIT_SIZE 16U
#define BLOCK_SIZE 64U
#define UNITS_PER_BLOCK (BLOCK_SIZE / UNIT_SIZE)
/* The control segment has six bits for the size. */
#define WQE_MOST_UNITS 63U
/* In a data segment's count, the top bit means inline and zero means 2 GiB. */
#define SEGMENT_MOST_BYTES 0x7fffffffU
#define ATOMIC_BYTES 8U

struct xrc_segment {
	__be32 srq_number;
	__be32 reserved[3];
};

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
	struct mlx5_wqe_atomic_seg atomic;
	struct mlx5_wqe_data_seg pointer;
	struct mlx5_wqe_srq_next_seg link;
	struct xrc_segment xrc;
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

INLINE unsigned int blocks_for(unsigned int units)
{
	return (units + UNITS_PER_BLOCK - 1) / UNITS_PER_BLOCK;
}

INLINE unsigned int wqe_units(const union unit *wqe)
{
	return wqe->byte[CONTROL_UNITS_BYTE];
}

INLINE unsigned int wqe_opcode(const union unit *wqe)
{
	return wqe->byte[CONTROL_OPCODE_BYTE];
}

/* The control segment's first eight bytes, which are also the doorbell, are a sum of these. */
#define CONTROL_INDEX(index) ((uint64_t)(uint16_t)(index) << 40)
#define CONTROL_OPCODE(opcode) ((uint64_t)(opcode) << 32)
#define CONTROL_QUEUE(number) ((uint64_t)(number) << 8)
#define CONTROL_UNITS(units) ((uint64_t)(units))

INLINE void put_control(union unit *wqe, uint64_t identity, uint8_t flags, __be32 immediate)
{
	wqe->wide[0] = htobe64(identity);
	wqe->word[2] = htobe32(flags);
	wqe->word[3] = immediate;
}

INLINE void put_remote(union unit *at, uint64_t address, uint32_t rkey)
{
	at->remote =
		(struct mlx5_wqe_raddr_seg){ .raddr = htobe64(address), .rkey = htobe32(rkey) };
}

INLINE void put_atomic(union unit *at, uint64_t swap_or_add, uint64_t compare)
{
	at->atomic.swap_add = htobe64(swap_or_add);
	at->atomic.compare = htobe64(compare);
}

INLINE void put_xrc(union unit *at, uint32_t srq_number)
{
	at->xrc = (struct xrc_segment){ .srq_number = htobe32(srq_number) };
}

INLINE void put_datagram(union unit *at, const struct mlx5_wqe_av *path, uint32_t qp_number,
			 uint32_t qkey)
{
	struct mlx5_wqe_av *vector = (void *)at;

	*vector = *path;
	vector->key.qkey.qkey = htobe32(qkey);
	vector->dqp_dct = htobe32(qp_number | MLX5_EXTENDED_UD_AV);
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

/* The caller copies `header_size` bytes to ethernet_header(at) afterwards. */
INLINE void put_ethernet(union unit *at, bool checksums, uint16_t header_size, uint16_t mss)
{
	at->ethernet = (struct ethernet_segment){
		.checksums = checksums ? MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM : 0,
		.mss = htobe16(mss),
		.header_size = htobe16(header_size),
	};
}

INLINE unsigned int inline_units(size_t length)
{
	return (offsetof(struct inline_segment, bytes) + length + UNIT_SIZE - 1) / UNIT_SIZE;
}

INLINE uint8_t *inline_bytes(union unit *at)
{
	return (uint8_t *)at + offsetof(struct inline_segment, bytes);
}

INLINE void put_inline_count(union unit *at, uint32_t length)
{
	at->inlined.byte_count = htobe32(length | MLX5_INLINE_SEG);
}

/* One signed comparison rules out both counts that the adapter would misread. */
INLINE bool fits_a_segment(uint32_t length)
{
	return (int32_t)length > 0;
}

INLINE void put_pointer(union unit *at, uint64_t address, uint32_t length, uint32_t lkey)
{
	at->pointer.byte_count = htobe32(length);
	at->pointer.lkey = htobe32(lkey);
	at->pointer.addr = htobe64(address);
}

/* Ends a receive WQE that has fewer segments than its slot. */
INLINE void put_terminator(union unit *at)
{
	put_pointer(at, 0, 0, MLX5_INVALID_LKEY);
}

#ifdef __AVX2__

/* An ibv_sge and a data segment hold the same bytes, so one shuffle turns the one into the other.
 */
#define SGE_TO_SEGMENT 11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 5, 4, 3, 2, 1, 0
#define BOTH_LENGTH_LANES 0x44

INLINE void put_sge(union unit *at, const struct ibv_sge *sge)
{
	__m128i fields = _mm_loadu_si128((const void *)sge);

	_mm_storeu_si128((void *)at, _mm_shuffle_epi8(fields, _mm_setr_epi8(SGE_TO_SEGMENT)));
}

INLINE __m256i put_two_sges(union unit *at, const struct ibv_sge *sges)
{
	__m256i fields = _mm256_loadu_si256((const void *)sges);
	__m256i order = _mm256_setr_epi8(SGE_TO_SEGMENT, SGE_TO_SEGMENT);

	_mm256_storeu_si256((void *)at, _mm256_shuffle_epi8(fields, order));
	return fields;
}

/* Takes two or more. Returns false, having written nonsense, unless each fits a segment. */
INLINE bool put_sges(union unit *at, const struct ibv_sge *sges, size_t count)
{
	__m256i least = put_two_sges(at + count - 2, sges + count - 2);

	for (size_t i = 0; i < count - 2; i += 2)
		least = _mm256_min_epi32(least, put_two_sges(at + i, sges + i));
	least = _mm256_cmpgt_epi32(least, _mm256_setzero_si256());
	return (_mm256_movemask_ps(_mm256_castsi256_ps(least)) & BOTH_LENGTH_LANES) ==
	       BOTH_LENGTH_LANES;
}

#else

INLINE void put_sge(union unit *at, const struct ibv_sge *sge)
{
	put_pointer(at, sge->addr, sge->length, sge->lkey);
}

INLINE bool put_sges(union unit *at, const struct ibv_sge *sges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (unlikely(!fits_a_segment(sges[i].length)))
			return false;
		put_sge(at + i, sges + i);
	}
	return true;
}

#endif

/* WQE signatures are the complement of this. */
static inline uint8_t xor_of_bytes(const void *start, size_t size)
{
	const uint8_t *bytes = start;
	uint8_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum ^= bytes[i];
	return sum;
}
