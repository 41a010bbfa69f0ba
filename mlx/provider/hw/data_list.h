/*
 * From a list of SGEs to data segments, for sends, receives and tags alike. An empty SGE gets no
 * segment, since the adapter would take its length for 2 GiB.
 */
#pragma once

#include "mlx/provider/hw/segments.h"

struct data_list {
	size_t ds;
	uint32_t too_long; /* the length of an SGE that no segment can hold, or 0 */
};

#ifdef __AVX2__

/*
 *     ibv_sge        addr 0..7            | length 8..11 | lkey 12..15
 *     data segment   11..8     | 15..12   | 7..0
 */
#define SGE_ORDER 11, 10, 9, 8, 15, 14, 13, 12, 7, 6, 5, 4, 3, 2, 1, 0

INLINE void put_sge(union segment *at, const struct ibv_sge *sge)
{
	_mm_storeu_si128((void *)at, _mm_shuffle_epi8(_mm_loadu_si128((const void *)sge),
						      _mm_setr_epi8(SGE_ORDER)));
}

/* The rest take two SGEs or more, in pairs that may overlap. */

INLINE __m256i load_two_sges(const struct ibv_sge *sges)
{
	return _mm256_loadu_si256((const void *)sges);
}

INLINE int32_t least_signed_length(const struct ibv_sge *sges, size_t count)
{
	__m256i least = _mm256_min_epi32(load_two_sges(sges), load_two_sges(sges + count - 2));

	if (unlikely(count > 4))
		for (size_t i = 2; likely(i + 2 < count); i += 2)
			least = _mm256_min_epi32(least, load_two_sges(sges + i));
	return _mm_extract_epi32(
		_mm_min_epi32(_mm256_castsi256_si128(least), _mm256_extracti128_si256(least, 1)),
		offsetof(struct ibv_sge, length) / sizeof(uint32_t));
}

INLINE void put_two_sges(union segment *at, const struct ibv_sge *sges)
{
	_mm256_storeu_si256(
		(void *)at,
		_mm256_shuffle_epi8(load_two_sges(sges), _mm256_setr_epi8(SGE_ORDER, SGE_ORDER)));
}

INLINE void put_every_sge(union segment *at, const struct ibv_sge *sges, size_t count)
{
	put_two_sges(at, sges);
	put_two_sges(at + count - 2, sges + count - 2);
	if (unlikely(count > 4))
		for (size_t i = 2; likely(i + 2 < count); i += 2)
			put_two_sges(at + i, sges + i);
}

#else

INLINE void put_sge(union segment *at, const struct ibv_sge *sge)
{
	put_data_segment(at, sge->addr, sge->length, sge->lkey);
}

INLINE int32_t least_signed_length(const struct ibv_sge *sges, size_t count)
{
	int32_t least = INT32_MAX;

	for (size_t i = 0; i < count; i++)
		least = (int32_t)sges[i].length < least ? (int32_t)sges[i].length : least;
	return least;
}

INLINE void put_every_sge(union segment *at, const struct ibv_sge *sges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_sge(at + i, sges + i);
}

#endif

/* This compiles to one signed comparison, and so holds of a list if it does of its least. */
INLINE bool fits_a_segment(uint32_t length)
{
	return length - 1 < SEGMENT_MOST_BYTES;
}

static_assert(SEGMENT_MOST_BYTES == INT32_MAX, "as least_signed_length expects");

INLINE bool is_one_segment(const struct ibv_sge *sges, int count)
{
	return likely(count == 1) && likely(sges) && likely(fits_a_segment(sges->length));
}

INLINE struct data_list measure_data_list(const struct ibv_sge *sges, size_t count)
{
	struct data_list list = { .ds = count };

	if (count > 1 && likely(fits_a_segment(least_signed_length(sges, count))))
		return list;
	for (size_t i = 0; i < count; i++) {
		if (likely(fits_a_segment(sges[i].length)))
			continue;
		if (sges[i].length)
			list.too_long = sges[i].length;
		else
			list.ds--;
	}
	return list;
}

/*
 * `ds` is as measured. Each segment gets `fixed_length` in place of its own, unless that is zero.
 * `by_field` is for an SGE that has just been filled in, which one wide load would have to wait
 * for.
 */
INLINE void put_data_list(union segment *at, const struct ibv_sge *sges, size_t count, size_t ds,
			  uint32_t fixed_length, bool by_field)
{
	if (count == 1 && likely(ds == 1 && !fixed_length) && !by_field) {
		put_sge(at, sges);
		return;
	}
	if (count > 1 && likely(ds == count && !fixed_length)) {
		put_every_sge(at, sges, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (likely(ds == count) || sges[i].length)
			put_data_segment(at++, sges[i].addr, fixed_length ?: sges[i].length,
					 sges[i].lkey);
}
