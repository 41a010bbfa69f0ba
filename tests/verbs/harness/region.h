/*
 * The memory behind one scatter/gather list. Its pieces lie unaligned in an end's buffer, with
 * blank bytes around each, so that a byte in the wrong place is seen.
 */
#pragma once

#include "harness/link.h"

enum {
	MOST_PIECES = 32
};

struct region {
	uint8_t *start;
	size_t size;
	int pieces;
	struct ibv_sge sges[MOST_PIECES];
};

/*
 * Takes the next part of the end's buffer, blanks it and divides `length` among `pieces`. The first
 * piece is aligned for an atomic. The buffer is used in a circle, so it must outsize what is live.
 */
void region_take(struct region *region, struct end *end, size_t length, int pieces);

void region_write(const struct region *region, const void *bytes, size_t length);
void region_read(const struct region *region, void *bytes, size_t length);

/* The pieces start with these bytes, and everything else is blank. */
void region_expect(const struct region *region, const void *bytes, size_t length);
void region_expect_blank(const struct region *region);
