/* Lays out, fills and checks regions. */
#include "harness/region.h"

enum {
	MARGIN = 16,
	GAP = 3,
	ALIGNMENT = 8
};

void region_take(struct region *region, struct end *end, size_t length, int pieces)
{
	size_t size = (MARGIN + length + pieces * GAP + MARGIN + ALIGNMENT - 1) & -ALIGNMENT;
	size_t offset;

	assert_true(pieces <= MOST_PIECES && size <= end->buffer->size);
	if (end->buffer_used + size > end->buffer->size)
		end->buffer_used = 0;
	offset = end->buffer_used + MARGIN;
	region->start = end->buffer->bytes + end->buffer_used;
	region->size = size;
	region->pieces = pieces;
	end->buffer_used += size;

	memset(region->start, BLANK, size);
	for (int i = 0; i < pieces; i++) {
		size_t share = length * (i + 1) / pieces - length * i / pieces;

		region->sges[i] = buffer_sge(end->buffer, offset, share);
		offset += share + GAP;
	}
}

static size_t piece_offset(const struct region *region, int piece)
{
	return region->sges[piece].addr - (uintptr_t)region->start;
}

/* Writes into `image`, which is the region or a copy of it. */
static void scatter(const struct region *region, uint8_t *image, const uint8_t *bytes,
		    size_t length)
{
	for (int i = 0; i < region->pieces && length; i++) {
		size_t share = MIN(length, region->sges[i].length);

		memcpy(image + piece_offset(region, i), bytes, share);
		bytes += share;
		length -= share;
	}
	assert_int_equal(length, 0);
}

void region_write(const struct region *region, const void *bytes, size_t length)
{
	scatter(region, region->start, bytes, length);
}

void region_read(const struct region *region, void *bytes, size_t length)
{
	for (int i = 0; i < region->pieces && length; i++) {
		size_t share = MIN(length, region->sges[i].length);

		bytes = mempcpy(bytes, region->start + piece_offset(region, i), share);
		length -= share;
	}
	assert_int_equal(length, 0);
}

void region_expect(const struct region *region, const void *bytes, size_t length)
{
	uint8_t *image = memset(g_malloc(region->size), BLANK, region->size);

	scatter(region, image, bytes, length);
	for (size_t i = 0; i < region->size; i++)
		if (region->start[i] != image[i])
			fail_msg("%zu bytes in %d pieces: offset %td holds %#x, not %#x", length,
				 region->pieces, (ptrdiff_t)i - MARGIN, region->start[i], image[i]);
	g_free(image);
}

void region_expect_blank(const struct region *region)
{
	region_expect(region, NULL, 0);
}
