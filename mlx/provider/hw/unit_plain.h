/* How segments.h stores units on any processor. unit_avx2.h has the same calls. */
#pragma once

#include <string.h>

#include "mlx/provider/hw/wqe.h"

/* A unit is made of 64-bit and 32-bit numbers, all big-endian. */

INLINE void put_wide_first(union unit *at, uint64_t wide, uint32_t first, uint32_t second)
{
	at->wide[0] = htobe64(wide);
	at->word[2] = htobe32(first);
	at->word[3] = htobe32(second);
}

INLINE void put_wide_last(union unit *at, uint32_t first, uint32_t second, uint64_t wide)
{
	at->word[0] = htobe32(first);
	at->word[1] = htobe32(second);
	at->wide[1] = htobe64(wide);
}

INLINE void put_halves(union unit *at, uint64_t front, uint64_t back)
{
	at->wide[0] = htobe64(front);
	at->wide[1] = htobe64(back);
}

INLINE void put_words(union unit *at, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	put_halves(at, (uint64_t)a << 32 | b, (uint64_t)c << 32 | d);
}

/* Replaces a unit's last two bytes with these, in their order in memory. */
INLINE void set_last_pair(union unit *at, uint16_t bytes)
{
	memcpy(at->byte + UNIT_SIZE - sizeof(bytes), &bytes, sizeof(bytes));
}

/* Adds to the size in a control segment, modulo 256. */
INLINE void add_units(union unit *wqe, unsigned int units)
{
	wqe->byte[CONTROL_UNITS_BYTE] += units;
}

INLINE void put_sge(union unit *at, const struct ibv_sge *sge)
{
	put_wide_last(at, sge->length, sge->lkey, sge->addr);
}

/* Takes two or more. Returns false, having written nonsense, unless each fits a segment. */
INLINE bool put_sges(union unit *at, const struct ibv_sge *sges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (unlikely(!fits_a_segment(sges[i].length)))
			return false;
		put_sge(at + i, sges + i);
	}
	return true;
}
