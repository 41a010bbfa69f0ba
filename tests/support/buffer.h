/*
 * Registered memory for traffic. A buffer starts out blank and lies between two inaccessible
 * pages, so a stray write either faults or leaves a byte that is no longer blank.
 */
#pragma once

#include <infiniband/verbs.h>
#include <stddef.h>

enum {
	BLANK = 0xee
};

struct buffer {
	uint8_t *bytes;
	size_t size;
	struct ibv_mr *mr;
};

struct buffer *buffer_create(struct ibv_pd *pd, size_t size, unsigned int access);
void buffer_destroy(struct buffer *buffer);
void buffer_blank(struct buffer *buffer);

static inline uint64_t buffer_address(const struct buffer *buffer, size_t offset)
{
	return (uintptr_t)buffer->bytes + offset;
}

static inline struct ibv_sge buffer_sge(const struct buffer *buffer, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ buffer_address(buffer, offset), length, buffer->mr->lkey };
}

/* A pattern differs with the seed and the position, and holds no BLANK byte. */
void pattern_fill(void *bytes, size_t length, uint32_t seed);

/* These return the offset of the first byte that is wrong, or `length` if none is. */
size_t pattern_span(const void *bytes, size_t length, uint32_t seed);
size_t blank_span(const void *bytes, size_t length);
