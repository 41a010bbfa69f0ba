/* Writes the segments of a WQE. These functions fill contiguous memory and know nothing of rings.
 */
#pragma once

#include "mlx/hw/copy.h"

#ifdef __AVX2__
#include "mlx/hw/unit_avx2.h"
#elif defined(__AARCH64EL__)
#include "mlx/hw/unit_neon.h"
#else
#include "mlx/hw/unit_plain.h"
#endif

/* The control segment's first eight bytes, which are also the doorbell, are a sum of these. */
#define CONTROL_INDEX(index) ((uint64_t)(uint16_t)(index) << 40)
#define CONTROL_OPCODE(opcode) ((uint64_t)(opcode) << 32)
#define CONTROL_QUEUE(number) ((uint64_t)(number) << 8)
#define CONTROL_UNITS(units) ((uint64_t)(units))

INLINE void put_control(union unit *wqe, uint64_t identity, uint8_t flags, uint32_t immediate)
{
	put_wide_first(wqe, identity, flags, immediate);
}

INLINE void put_remote(union unit *at, uint64_t address, uint32_t rkey)
{
	put_wide_first(at, address, rkey, 0);
}

INLINE void put_atomic(union unit *at, uint64_t swap_or_add, uint64_t compare)
{
	put_wide_first(at, swap_or_add, compare >> 32, compare);
}

INLINE void put_xrc(union unit *at, uint32_t srq_number)
{
	put_wide_first(at, (uint64_t)srq_number << 32, 0, 0);
}

/* The first unit has the Q_Key, the QP, and then the word with the rate, the SL and the LIDs. */
INLINE void put_datagram(union unit *at, const struct mlx5_wqe_av *path, uint32_t qp_number,
			 uint32_t qkey)
{
	const union unit *units = (const void *)path;

	put_wide_first(at, (uint64_t)qkey << 32, qp_number | MLX5_EXTENDED_UD_AV,
		       be32toh(units[0].word[3]));
	at[1] = units[1];
	at[2] = units[2];
}

/* The caller copies `header_size` bytes to ethernet_header(at) afterwards. */
INLINE void put_ethernet(union unit *at, bool checksums, uint16_t header_size, uint16_t mss)
{
	uint32_t offloads = checksums ? MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM : 0;

	put_wide_first(at, offloads << 24 | mss, 0, (uint32_t)header_size << 16);
}

/* Addresses, a VLAN tag and a type: what some adapters need in the WQE to steer a frame. */
#define L2_HEADER_SIZE 18U

/* Copies that much into an Ethernet segment that is already there. */
INLINE void put_l2_header(union unit *at, const uint8_t *frame)
{
	__be16 first;

	memcpy(&first, frame, sizeof(first));
	put_wide_first(at, be64toh(at->wide[0]), 0, L2_HEADER_SIZE << 16 | be16toh(first));
	memcpy(at + 1, frame + sizeof(first), UNIT_SIZE);
}

INLINE void put_pointer(union unit *at, uint64_t address, uint32_t length, uint32_t lkey)
{
	put_wide_last(at, length, lkey, address);
}

/* Ends a receive WQE that has fewer segments than its slot. */
INLINE void put_terminator(union unit *at)
{
	const union unit terminator = { .word = { 0, htobe32(MLX5_INVALID_LKEY) } };

	*at = terminator;
}

/* The caller copies `length` bytes to inline_bytes(at). */
INLINE void put_inline_count(union unit *at, uint32_t length)
{
	at->inlined.byte_count = htobe32(length | MLX5_INLINE_SEG);
}

#ifdef __AVX512BW__

/*
 * The whole segment, for one or more bytes. Masked loads read the payload as if the count stood in
 * front of it, so that every store is of whole units (see unit_avx2.h). The last store may overlap.
 */
INLINE void put_inline(union unit *at, const void *bytes, size_t length)
{
	const uint8_t *source = pointer_from((uintptr_t)bytes - INLINE_COUNT_SIZE);
	const uint64_t payload_lanes = UINT64_MAX << INLINE_COUNT_SIZE;
	__m128i count = _mm_cvtsi32_si128((int)htobe32(length | MLX5_INLINE_SEG));
	size_t size = INLINE_COUNT_SIZE + length;
	uint8_t *target = at->byte;

	if (size <= sizeof(__m128i)) {
		_mm_storeu_epi8(target,
				_mm_mask_loadu_epi8(count, _bzhi_u64(payload_lanes, size), source));
	} else if (size <= sizeof(__m512i)) {
		uint64_t lanes = _bzhi_u64(payload_lanes, size);
		size_t last = round_up(size, UNIT_SIZE) - sizeof(__m256i);

		_mm256_storeu_epi8(target + last,
				   _mm256_maskz_loadu_epi8(lanes >> last, source + last));
		_mm256_storeu_epi8(target, _mm256_mask_loadu_epi8(_mm256_castsi128_si256(count),
								  lanes, source));
	} else {
		/* Past the first, each store is a block of the WQE, and so splits no cache line. */
		size_t done = BLOCK_SIZE - (uintptr_t)target % BLOCK_SIZE;

		_mm512_storeu_si512(target, _mm512_mask_loadu_epi8(_mm512_castsi128_si512(count),
								   payload_lanes, source));
		for (; done + BLOCK_SIZE < size; done += BLOCK_SIZE)
			_mm512_store_si512(target + done, _mm512_loadu_si512(source + done));
		_mm512_store_si512(
			target + done,
			_mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, size - done), source + done));
	}
}

#else

INLINE void put_inline(union unit *at, const void *bytes, size_t length)
{
	put_inline_count(at, length);
	copy_short(inline_bytes(at), bytes, length);
}

#endif
