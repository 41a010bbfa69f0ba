/*
 * Every decision of a generated test is drawn from a string of bytes, so that a seeded generator
 * and libFuzzer drive the same code. Once the bytes run out, each draw is zero.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/must.h"

struct choices {
	const uint8_t *bytes;
	size_t left;
};

static inline uint64_t choose_bytes(struct choices *choices, size_t count)
{
	uint64_t value = 0;

	for (; count && choices->left; count--, choices->left--)
		value = value << 8 | *choices->bytes++;
	return value;
}

/* A number below `count`, which is at most 2^16. */
static inline uint32_t choose(struct choices *choices, uint32_t count)
{
	return choose_bytes(choices, count > UINT8_MAX + 1 ? 2 : 1) % count;
}

static inline bool one_in(struct choices *choices, uint32_t count)
{
	return choose(choices, count) == count - 1;
}

#define CHOOSE_FROM(choices, array) ((array)[choose((choices), ARRAY_LENGTH(array))])
