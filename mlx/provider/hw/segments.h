/* Writes the segments of a WQE. These functions fill contiguous memory and know nothing of rings.
 */
#pragma once

#include "mlx/provider/hw/copy.h"

#ifdef __AVX2__
#include "mlx/provider/hw/unit_avx2.h"
#elif defined(__AARCH64EL__)
#include "mlx/provider/hw/unit_neon.h"
#else
#include "mlx/provider/hw/unit_plain.h"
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

/* The whole segment. `one_block` says that it ends in the block where it starts. */
INLINE void put_inline(union unit *at, const void *bytes, size_t length, bool one_block)
{
	assume(!one_block || length < BLOCK_SIZE);
	put_inline_count(at, length);
	copy_short(inline_bytes(at), bytes, length);
}
