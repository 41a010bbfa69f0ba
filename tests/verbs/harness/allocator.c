/* Hands guarded blocks to the provider, and checks how they come back. */
#include "harness/allocator.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

static void *allocate(struct ibv_pd *domain, void *context, size_t size, size_t alignment,
		      uint64_t resource_type)
{
	struct allocator *allocator = context;
	size_t page = getpagesize(), span = round_up(size, page);
	struct block *block;
	uint8_t *mapping;

	assert_ptr_equal(domain, allocator->domain);
	assert_true(size && alignment && page % alignment == 0 && allocator->calls < MOST_BLOCKS);
	block = &allocator->blocks[allocator->calls++];
	if (allocator->calls == allocator->failing_call)
		return NULL;
	if (allocator->uses_default)
		return IBV_ALLOCATOR_USE_DEFAULT;

	mapping =
		mmap(NULL, span + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(mapping, MAP_FAILED);
	memset(mapping, allocator->filling, span);
	if (allocator->read_only)
		MUST(mprotect(mapping, span, PROT_READ));
	MUST(mprotect(mapping + span, page, PROT_NONE));
	*block = (struct block){ mapping + span - round_up(size, alignment), size, resource_type };
	return block->bytes;
}

static void take_back(struct ibv_pd *domain, void *context, void *bytes, uint64_t resource_type)
{
	struct allocator *allocator = context;
	size_t page = getpagesize();

	assert_ptr_equal(domain, allocator->domain);
	assert_non_null(bytes);
	FOR_EACH(block, allocator->blocks) {
		if (block->bytes != bytes)
			continue;
		assert_int_equal(resource_type, block->resource_type);
		MUST(munmap(block->bytes - (uintptr_t)bytes % page,
			    round_up(block->size, page) + page));
		block->bytes = NULL;
		return;
	}
	fail_msg("%p was freed, but is no live block", bytes);
}

static int expect_all_freed(void *allocator)
{
	assert_int_equal(allocator_live_blocks(allocator), 0);
	return release_memory(allocator);
}

struct allocator *allocator_new(const struct adapter *adapter)
{
	struct allocator *allocator =
		own(MUST_GET(calloc(1, sizeof(*allocator))), expect_all_freed, __func__);
	struct ibv_parent_domain_init_attr attr = {
		.pd = adapter->pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = allocate,
		.free = take_back,
		.pd_context = allocator,
	};

	allocator->domain = OWN(ibv_alloc_parent_domain(adapter->context, &attr));
	return allocator;
}

int allocator_live_blocks(const struct allocator *allocator)
{
	int count = 0;

	FOR_EACH(block, allocator->blocks)
		count += block->bytes != NULL;
	return count;
}

const struct block *allocator_find(const struct allocator *allocator, uint64_t resource_type)
{
	for (int i = allocator->calls - 1; i >= 0; i--)
		if (allocator->blocks[i].bytes &&
		    allocator->blocks[i].resource_type == resource_type)
			return &allocator->blocks[i];
	errx(EXIT_FAILURE, "the allocator was asked for no block of that type");
}
