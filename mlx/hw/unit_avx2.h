/*
 * The calls of unit_plain.h, each as one byte shuffle and one store. That is fewer instructions,
 * but the greater gain is that BlueFlame reads the unit straight back: a load that spans several
 * recent stores has to wait for them all to reach the cache.
 */
#pragma once

#include <immintrin.h>

#include "mlx/hw/wqe.h"

/* From a 64-bit number and two 32-bit numbers in our byte order, which is also an ibv_sge. */
#define WIDE_FIRST 7, 6, 5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 15, 14, 13, 12
#define WIDE_LAST 11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 5, 4, 3, 2, 1, 0
#define BOTH_LENGTH_LANES 0x44

INLINE __m128i gather_fields(uint64_t wide, uint32_t first, uint32_t second)
{
	__m128i fields = _mm_cvtsi64_si128((long long)wide);

	if (!__builtin_constant_p(first) || first)
		fields = _mm_insert_epi32(fields, (int)first, 2);
	if (!__builtin_constant_p(second) || second)
		fields = _mm_insert_epi32(fields, (int)second, 3);
	return fields;
}

INLINE void put_shuffled(union unit *at, __m128i fields, __m128i order)
{
	_mm_storeu_si128((void *)at, _mm_shuffle_epi8(fields, order));
}

INLINE void put_wide_first(union unit *at, uint64_t wide, uint32_t first, uint32_t second)
{
	put_shuffled(at, gather_fields(wide, first, second), _mm_setr_epi8(WIDE_FIRST));
}

INLINE void put_wide_last(union unit *at, uint32_t first, uint32_t second, uint64_t wide)
{
	put_shuffled(at, gather_fields(wide, first, second), _mm_setr_epi8(WIDE_LAST));
}

INLINE void add_units(union unit *wqe, unsigned int units)
{
	__m128i more = _mm_slli_epi64(_mm_cvtsi32_si128((int)units), CONTROL_UNITS_BYTE * 8);

	if (__builtin_constant_p(units))
		more = _mm_set_epi64x(0, (long long)units << CONTROL_UNITS_BYTE * 8);
	_mm_storeu_si128((void *)wqe, _mm_add_epi8(more, _mm_loadu_si128((const void *)wqe)));
}

INLINE void put_sge(union unit *at, const struct ibv_sge *sge)
{
	put_shuffled(at, _mm_loadu_si128((const void *)sge), _mm_setr_epi8(WIDE_LAST));
}

INLINE __m256i put_two_sges(union unit *at, const struct ibv_sge *sges)
{
	__m256i fields = _mm256_loadu_si256((const void *)sges);

	_mm256_storeu_si256((void *)at,
			    _mm256_shuffle_epi8(fields, _mm256_setr_epi8(WIDE_LAST, WIDE_LAST)));
	return fields;
}

INLINE bool put_sges(union unit *at, const struct ibv_sge *sges, size_t count)
{
	size_t last_pair = (count - 2) * UNIT_SIZE;
	__m256i least = put_two_sges(at + count - 2, sges + count - 2);

	for (size_t done = 0; done < last_pair; done += sizeof(least))
		least = _mm256_min_epi32(
			least, put_two_sges((void *)((uint8_t *)at + done),
					    (const void *)((const uint8_t *)sges + done)));
	least = _mm256_cmpgt_epi32(least, _mm256_setzero_si256());
	return !(~_mm256_movemask_ps(_mm256_castsi256_ps(least)) & BOTH_LENGTH_LANES);
}
