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

#ifndef __AVX2__
INLINE void put_control(union unit *wqe, struct control control)
{
	put_wide_first(wqe, control.shape + control.queue + CONTROL_INDEX(control.index),
		       control.flags, be32toh(control.immediate));
}
#endif

INLINE void put_remote(union unit *at, uint64_t address, uint32_t rkey)
{
	put_wide_first(at, address, rkey, 0);
}

INLINE void put_atomic(union unit *at, uint64_t swap_or_add, uint64_t compare)
{
	put_halves(at, swap_or_add, compare);
}

INLINE void put_xrc(union unit *at, uint32_t srq_number)
{
	put_words(at, srq_number, 0, 0, 0);
}

/* The first unit has the Q_Key, the QP, and then the word with the rate, the SL and the LIDs. */
INLINE void put_datagram(union unit *at, const struct mlx5_wqe_av *path, uint32_t qp_number,
			 uint32_t qkey)
{
	const union unit *units = (const void *)path;

	put_words(at, qkey, 0, qp_number | MLX5_EXTENDED_UD_AV, be32toh(units[0].word[3]));
	copy_32(at + 1, units + 1);
}

/* The caller copies `header_size` bytes to ethernet_header(at) afterwards. */
INLINE void put_ethernet(union unit *at, bool checksums, uint16_t header_size, uint16_t mss)
{
	uint32_t offloads = checksums ? MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM : 0;

	put_words(at, 0, offloads << 24 | mss, 0, (uint32_t)header_size << 16);
}

/* Addresses, a VLAN tag and a type: what some adapters need in the WQE to steer a frame. */
#define L2_HEADER_SIZE 18U

/* Copies that much into an Ethernet segment that is already there. */
INLINE void put_l2_header(union unit *at, const uint8_t *frame)
{
	uint16_t first;

	memcpy(&first, frame, sizeof(first));
	set_last_pair(at, first);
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
 * Stores the part of a block from `at` on, where `at` is unit `first` or the one after. In that
 * case the first store has the wrong unit, and the next replaces it.
 */
INLINE void put_block_from(union unit *block, unsigned int first, union unit *at, __m512i image)
{
	if (__builtin_constant_p(at == block) && at == block) {
		_mm512_store_si512(block, image);
	} else if (first <= 1) {
		if (first == 0)
			store_unit(at, _mm512_castsi512_si128(image));
		store_unit(first == 1 ? at : block + 1, _mm512_extracti32x4_epi32(image, 1));
		_mm256_store_si256((void *)(block + 2), _mm512_extracti64x4_epi64(image, 1));
	} else {
		if (first == 2)
			store_unit(at, _mm512_extracti32x4_epi32(image, 2));
		store_unit(block + 3, _mm512_extracti32x4_epi32(image, 3));
	}
}

/*
 * The whole segment, for one or more bytes. It starts `offset` bytes into `wqe`: after `least`
 * units, which is a constant, or after one more. `one_block` says that it ends in the block where
 * it starts. Masked loads read the payload as if it lay in blocks already, so that every store is
 * of whole units (see unit_avx2.h) and splits no cache line.
 */
INLINE void put_inline(union unit *wqe, unsigned int least, size_t offset, const void *bytes,
		       size_t length, bool one_block)
{
	union unit *block = wqe + least / UNITS_PER_BLOCK * UNITS_PER_BLOCK;
	union unit *at = unit_at(wqe, offset);
	__m512i counts = _mm512_set1_epi32((int)htobe32(length | MLX5_INLINE_SEG));
	size_t start = offset - least / UNITS_PER_BLOCK * BLOCK_SIZE + INLINE_COUNT_SIZE;
	const uint8_t *source = pointer_from((uintptr_t)bytes - start);
	size_t done = BLOCK_SIZE;
	uint64_t lanes = (one_block ? _bzhi_u64(UINT64_MAX, length) : UINT64_MAX) << start;

	put_block_from(block, least % UNITS_PER_BLOCK, at,
		       _mm512_mask_loadu_epi8(counts, lanes, source));
	if (one_block)
		return;
	for (; done + BLOCK_SIZE < start + length; done += BLOCK_SIZE)
		_mm512_store_si512(unit_at(block, done), _mm512_loadu_si512(source + done));
	_mm512_store_si512(unit_at(block, done),
			   _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, start + length - done),
						   source + done));
}

#else

/* Beyond this, the C library's wider moves repay the call. */
#define LONGEST_SHORT_COPY 320

INLINE void put_inline(union unit *wqe, unsigned int least, size_t offset, const void *bytes,
		       size_t length, bool one_block)
{
	(void)least;
	assume(!one_block || length < BLOCK_SIZE);
	put_inline_count(unit_at(wqe, offset), length);
	if (length > LONGEST_SHORT_COPY)
		memcpy(inline_bytes(unit_at(wqe, offset)), bytes, length);
	else
		copy_short(inline_bytes(unit_at(wqe, offset)), bytes, length);
}

#endif
