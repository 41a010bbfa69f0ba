/*
 * Writes the segments of a WQE, into contiguous memory. Each store is of eight aligned bytes or
 * more, since BlueFlame reads them straight back, and a load that spans two recent stores has to
 * wait for both to reach the cache.
 */
#pragma once

#include "mlx/provider/hw/copy.h"
#include "mlx/provider/hw/wqe.h"

/* Two big-endian words have the bytes of one 64-bit number with the first on top. */
INLINE uint64_t two_words(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}

INLINE void put_halves(union segment *at, uint64_t front, uint64_t back)
{
	at->wide[0] = htobe64(front);
	at->wide[1] = htobe64(back);
}

/* `doorbell` is a sum of CONTROL_*. */
INLINE void put_control(union segment *wqe, uint64_t doorbell, uint8_t fm_ce_se, uint32_t immediate)
{
	put_halves(wqe, doorbell, two_words(fm_ce_se, immediate));
}

/* The size is in the last byte, and so nothing carries. */
INLINE void add_ds(union segment *wqe, unsigned int ds)
{
	uint64_t sum = (FORCE uint64_t)wqe->wide[0] + (FORCE uint64_t)htobe64(CONTROL_DS(ds));

	wqe->wide[0] = (FORCE __be64)sum;
}

INLINE void put_raddr(union segment *at, uint64_t address, uint32_t rkey)
{
	put_halves(at, address, two_words(rkey, 0));
}

INLINE void put_atomic(union segment *at, uint64_t swap_or_add, uint64_t compare)
{
	put_halves(at, swap_or_add, compare);
}

INLINE void put_xrc(union segment *at, uint32_t srq_number)
{
	put_halves(at, two_words(srq_number, 0), 0);
}

/* `key` is a DC access key, or a Q_Key in the top half. All after the QP is the handle's. */
INLINE void put_av(union segment *at, const struct mlx5_wqe_av *av, uint32_t qp_number,
		   uint64_t key)
{
	const union segment *parts = (const void *)av;

	put_halves(at, key, two_words(qp_number | MLX5_EXTENDED_UD_AV, be32toh(parts[0].word[3])));
	copy_32(at + 1, parts + 1);
}

/* The caller copies `header_size` bytes to ethernet_header(at) afterwards. */
INLINE void put_ethernet(union segment *at, bool checksums, uint16_t header_size, uint16_t mss)
{
	uint32_t cs_flags = checksums ? MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM : 0;

	put_halves(at, cs_flags << 24 | mss, (uint32_t)header_size << 16);
}

INLINE void put_data_segment(union segment *at, uint64_t address, uint32_t length, uint32_t lkey)
{
	put_halves(at, two_words(length, lkey), address);
}

/* Ends a receive WQE that has fewer segments than its slot. */
INLINE void put_terminator(union segment *at)
{
	put_data_segment(at, 0, 0, MLX5_INVALID_LKEY);
}

/* The caller copies `length` bytes to inline_bytes(at). */
INLINE void put_inline_count(union segment *at, uint32_t length)
{
	at->inlined.byte_count = htobe32(length | MLX5_INLINE_SEG);
}
