/*
 * The calls of unit_plain.h, each as one byte shuffle and one store. That is fewer instructions,
 * and BlueFlame can read the unit straight back: a load that spans several recent stores has to
 * wait for them all to reach the cache.
 */
#pragma once

#include <immintrin.h>

#include "mlx/provider/hw/wqe.h"

/* From a 64-bit number and two 32-bit numbers in our byte order, which is also an ibv_sge. */
#define WIDE_FIRST 7, 6, 5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 15, 14, 13, 12
#define WIDE_LAST 11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 5, 4, 3, 2, 1, 0
#define HALVES 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8
#define FOUR_WORDS 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12

/* Sets a lane that is still zero. */
#define WITH_WORD(fields, lane, word)                     \
	(__builtin_constant_p(word) && !(word) ? (fields) \
					       : _mm_insert_epi32(fields, (int)(word), lane))

INLINE __m128i gather_fields(uint64_t wide, uint32_t first, uint32_t second)
{
	__m128i fields = _mm_cvtsi64_si128((long long)wide);

	fields = WITH_WORD(fields, 2, first);
	return WITH_WORD(fields, 3, second);
}

INLINE __m128i load_unit(const union unit *at)
{
	return _mm_loadu_si128((const void *)at);
}

INLINE void store_unit(union unit *at, __m128i bytes)
{
	_mm_storeu_si128((void *)at, bytes);
}

INLINE void put_shuffled(union unit *at, __m128i fields, __m128i order)
{
	store_unit(at, _mm_shuffle_epi8(fields, order));
}

INLINE void put_wide_first(union unit *at, uint64_t wide, uint32_t first, uint32_t second)
{
	put_shuffled(at, gather_fields(wide, first, second), _mm_setr_epi8(WIDE_FIRST));
}

INLINE void put_wide_last(union unit *at, uint32_t first, uint32_t second, uint64_t wide)
{
	put_shuffled(at, gather_fields(wide, first, second), _mm_setr_epi8(WIDE_LAST));
}

INLINE void put_halves(union unit *at, uint64_t front, uint64_t back)
{
	put_shuffled(at, _mm_set_epi64x((long long)back, (long long)front), _mm_setr_epi8(HALVES));
}

INLINE void put_words(union unit *at, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	__m128i fields = _mm_cvtsi32_si128((int)a);

	fields = WITH_WORD(fields, 1, b);
	fields = WITH_WORD(fields, 2, c);
	put_shuffled(at, WITH_WORD(fields, 3, d), _mm_setr_epi8(FOUR_WORDS));
}

/* The flags and the index go into bytes that the shape leaves empty. */
INLINE void put_control(union unit *wqe, struct control control)
{
	__m128i fields =
		gather_fields(control.shape, control.queue, (FORCE uint32_t)control.immediate);

	fields = _mm_insert_epi16(fields, (int)control.index, 1);
	fields = _mm_insert_epi8(fields, control.flags, 1);
	put_shuffled(wqe, fields,
		     _mm_setr_epi8(7, 3, 2, 4, 11, 10, 9, 0, -1, -1, -1, 1, 12, 13, 14, 15));
}

INLINE void set_last_pair(union unit *at, uint16_t bytes)
{
	store_unit(at, _mm_insert_epi16(load_unit(at), bytes, 7));
}

INLINE void add_units(union unit *wqe, unsigned int units)
{
	__m128i more = _mm_slli_epi64(_mm_cvtsi32_si128((int)units), CONTROL_UNITS_BYTE * 8);

	store_unit(wqe, _mm_add_epi8(more, load_unit(wqe)));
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

/* Pairs may overlap. Read as signed, the lengths that fit a segment are just the positive ones. */
INLINE bool put_sges(union unit *at, const struct ibv_sge *sges, size_t count)
{
	const __m256i lengths = _mm256_setr_epi32(0, 0, -1, 0, 0, 0, -1, 0);
	__m256i least = put_two_sges(at, sges);

	least = _mm256_min_epi32(least, put_two_sges(at + count - 2, sges + count - 2));
	for (size_t done = 2; unlikely(done + 2 < count); done += 2)
		least = _mm256_min_epi32(least, put_two_sges(at + done, sges + done));
	return _mm256_testc_si256(_mm256_cmpgt_epi32(least, _mm256_setzero_si256()), lengths);
}
