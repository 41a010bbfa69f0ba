/* A copy for the short payloads that travel inside WQEs and CQEs, where a call would cost more. */
#pragma once

#include <string.h>

#include "mlx/provider/base/compiler.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* Compilers split a memcpy of this size even where one register would hold it. */
INLINE void copy_32(void *target, const void *source)
{
#ifdef __AVX2__
	_mm256_storeu_si256(target, _mm256_loadu_si256(source));
#else
	memcpy(target, source, 32);
#endif
}

/* Covers any length from `size` to twice that, with two moves that may overlap. */
INLINE void copy_both_ends(uint8_t *target, const uint8_t *source, size_t length, size_t size)
{
	memcpy(target, source, size);
	memcpy(target + length - size, source + length - size, size);
}

/* Touches no byte outside either range. */
INLINE void copy_short(void *to, const void *from, size_t length)
{
	uint8_t *target = to;
	const uint8_t *source = from;

	if (length > 32) {
		size_t done = 0;

		for (; done + 64 < length; done += 64) {
			copy_32(target + done, source + done);
			copy_32(target + done + 32, source + done + 32);
			/* Stops the compiler from turning this loop back into a call. */
			__asm__("" : "+r"(done));
		}
		if (done + 32 < length)
			copy_32(target + done, source + done);
		copy_32(target + length - 32, source + length - 32);
	} else if (length > 16) {
		copy_both_ends(target, source, length, 16);
	} else if (length >= 8) {
		copy_both_ends(target, source, length, 8);
	} else if (length >= 4) {
		copy_both_ends(target, source, length, 4);
	} else if (length) {
		target[length / 2] = source[length / 2];
		copy_both_ends(target, source, length, 1);
	}
}
