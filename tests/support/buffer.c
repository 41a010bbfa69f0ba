/* Guarded, registered buffers and the patterns that fill them. */
#include "support/buffer.h"

#include "support/must.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t size_with_guards(size_t size)
{
	return size + 2 * (size_t)getpagesize();
}

struct buffer *buffer_create(struct ibv_pd *pd, size_t size, unsigned int access)
{
	struct buffer *buffer = MUST_GET(malloc(sizeof(*buffer)));
	uint8_t *mapping =
		mmap(NULL, size_with_guards(size), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		err(EXIT_FAILURE, "mapping a buffer of %zu bytes", size);
	*buffer = (struct buffer){ .bytes = mapping + getpagesize(), .size = size };
	MUST(mprotect(buffer->bytes, size, PROT_READ | PROT_WRITE));
	buffer_blank(buffer);
	buffer->mr = MUST_GET(ibv_reg_mr(pd, buffer->bytes, size, access));
	return buffer;
}

void buffer_destroy(struct buffer *buffer)
{
	MUST(ibv_dereg_mr(buffer->mr));
	MUST(munmap(buffer->bytes - getpagesize(), size_with_guards(buffer->size)));
	free(buffer);
}

void buffer_blank(struct buffer *buffer)
{
	memset(buffer->bytes, BLANK, buffer->size);
}

/* A multiplicative hash, so that no shift of a pattern matches it or another seed's. */
static uint8_t pattern_byte(uint32_t seed, size_t offset)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = (((uint64_t)seed << 32) + offset + 1) * golden_ratio;
	uint8_t byte = ((hash ^ hash >> 32) * golden_ratio) >> 56;

	return byte == BLANK ? (uint8_t)~BLANK : byte;
}

void pattern_fill(void *bytes, size_t length, uint32_t seed)
{
	for (size_t offset = 0; offset < length; offset++)
		((uint8_t *)bytes)[offset] = pattern_byte(seed, offset);
}

size_t pattern_span(const void *bytes, size_t length, uint32_t seed)
{
	size_t offset = 0;

	while (offset < length && ((const uint8_t *)bytes)[offset] == pattern_byte(seed, offset))
		offset++;
	return offset;
}

size_t blank_span(const void *bytes, size_t length)
{
	size_t offset = 0;

	while (offset < length && ((const uint8_t *)bytes)[offset] == BLANK)
		offset++;
	return offset;
}
