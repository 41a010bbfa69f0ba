/*
 * A parent domain whose rings and doorbell records come from the test. Each block ends at an
 * inaccessible page, or as near to it as its alignment allows, and the test may look inside.
 */
#pragma once

#include "harness/test.h"

enum {
	MOST_BLOCKS = 32
};

struct block {
	uint8_t *bytes; /* NULL once it is freed */
	size_t size;
	uint64_t resource_type; /* MLX5DV_RES_TYPE_* */
};

struct allocator {
	struct ibv_pd *domain;
	struct block blocks[MOST_BLOCKS];
	int calls;
	int failing_call; /* counts from one */
	bool uses_default;
	bool read_only;
	uint8_t filling;
};

struct allocator *allocator_new(const struct adapter *adapter);
int allocator_live_blocks(const struct allocator *allocator);
/* The newest live block of a type, which must exist. */
const struct block *allocator_find(const struct allocator *allocator, uint64_t resource_type);
