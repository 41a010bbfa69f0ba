/* The calls of unit_plain.h for little-endian aarch64, where NEON is always there. */
#pragma once

#include <arm_neon.h>

#include "mlx/provider/hw/wqe.h"

/* An ibv_sge's length, as one of its four 32-bit lanes. */
#define LENGTH_LANE 2

/* Two 32-bit big-endian numbers have the bytes of one 64-bit number with the first on top. */
INLINE uint64_t joined(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}

INLINE void put_halves(union unit *at, uint64_t front, uint64_t back)
{
	vst1q_u8(at->byte, vrev64q_u8(vcombine_u8(vcreate_u8(front), vcreate_u8(back))));
}

INLINE void put_wide_first(union unit *at, uint64_t wide, uint32_t first, uint32_t second)
{
	put_halves(at, wide, joined(first, second));
}

INLINE void put_wide_last(union unit *at, uint32_t first, uint32_t second, uint64_t wide)
{
	put_halves(at, joined(first, second), wide);
}

INLINE void put_words(union unit *at, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	put_halves(at, joined(a, b), joined(c, d));
}

INLINE void set_last_pair(union unit *at, uint16_t bytes)
{
	uint16x8_t pairs = vreinterpretq_u16_u8(vld1q_u8(at->byte));

	vst1q_u8(at->byte, vreinterpretq_u8_u16(vsetq_lane_u16(bytes, pairs, 7)));
}

INLINE void add_units(union unit *wqe, unsigned int units)
{
	uint8x16_t more = vsetq_lane_u8(units, vdupq_n_u8(0), CONTROL_UNITS_BYTE);

	vst1q_u8(wqe->byte, vaddq_u8(vld1q_u8(wqe->byte), more));
}

/* Returns the SGE as it was. */
INLINE int32x4_t convert_sge(union unit *at, const struct ibv_sge *sge)
{
	const uint8x16_t length_key_address = {
		11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 5, 4, 3, 2, 1, 0
	};
	uint8x16_t fields = vld1q_u8((const uint8_t *)sge);

	vst1q_u8(at->byte, vqtbl1q_u8(fields, length_key_address));
	return vreinterpretq_s32_u8(fields);
}

INLINE void put_sge(union unit *at, const struct ibv_sge *sge)
{
	convert_sge(at, sge);
}

/* Read as signed, the lengths that fit a segment are just the positive ones. */
INLINE bool put_sges(union unit *at, const struct ibv_sge *sges, size_t count)
{
	int32x4_t least = convert_sge(at, sges);

	for (size_t i = 1; i < count; i++)
		least = vminq_s32(least, convert_sge(at + i, sges + i));
	return vgetq_lane_s32(least, LENGTH_LANE) > 0;
}
