/* Rings and doorbell records in the caller's memory, which may be a GPU's. */
#include "harness/allocator.h"
#include "harness/transfer.h"
#include "usage.h"

#include <infiniband/mlx5dv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	JUNK = 0xa5
};

static struct allocator *allocator_of_junk(const struct adapter *adapter)
{
	struct allocator *allocator = allocator_new(adapter);

	allocator->filling = JUNK;
	return allocator;
}

static struct ibv_cq *own_cq_in(struct ibv_pd *domain, uint32_t entries)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = domain,
	};

	return ibv_cq_ex_to_cq(OWN(ibv_create_cq_ex(domain->context, &attr)));
}

/* Of the newest block of a type. */
static size_t bytes_written(const struct allocator *allocator, uint64_t resource_type)
{
	const struct block *block = allocator_find(allocator, resource_type);
	size_t count = 0;

	for (size_t i = 0; i < block->size; i++)
		count += block->bytes[i] != JUNK;
	return count;
}

static void a_qp_needs_no_memory_that_the_cpu_can_write(void)
{
	struct allocator *allocator = allocator_new(&near);

	allocator->read_only = true;
	LINK_OPEN(.from.pd = allocator->domain);
}

static void nor_does_a_work_queue(void)
{
	struct allocator *allocator = allocator_new(&near);

	allocator->read_only = true;
	OWN(create_wq_of_depth(allocator->domain, own_cq(&near, 1), 16));
}

static void a_cq_gets_only_its_owner_bytes(void)
{
	struct allocator *allocator = allocator_of_junk(&near);
	struct ibv_cq *cq = own_cq_in(allocator->domain, 7);

	assert_int_equal(bytes_written(allocator, MLX5DV_RES_TYPE_CQ), 8);
	assert_int_equal(bytes_written(allocator, MLX5DV_RES_TYPE_DBR), 2 * sizeof(__be32));
	MUST(ibv_resize_cq(cq, 127));
	assert_int_equal(bytes_written(allocator, MLX5DV_RES_TYPE_CQ), 128);
}

static void an_srq_gets_only_its_links(void)
{
	enum {
		SLOTS = 128
	}; /* half of them spare */
	struct allocator *allocator = allocator_of_junk(&near);

	OWN(create_srq_of_depth(allocator->domain, SLOTS / 2 - 1));
	assert_in_range(bytes_written(allocator, MLX5DV_RES_TYPE_SRQ), 1, SLOTS * sizeof(__be16));
	assert_int_equal(bytes_written(allocator, MLX5DV_RES_TYPE_DBR), 0);
}

static void a_post_writes_its_whole_record(void)
{
	struct allocator *allocator = allocator_of_junk(&near);
	struct ibv_srq *srq = OWN(create_srq_of_depth(allocator->domain, 1));
	const __be32 *record = (void *)allocator_find(allocator, MLX5DV_RES_TYPE_DBR)->bytes;
	struct ibv_recv_wr *refused;

	MUST(ibv_post_srq_recv(srq, &(struct ibv_recv_wr){ 0 }, &refused));
	assert_int_equal(be32toh(*record), 1);
}

static void a_cq_works_in_memory_that_was_not_clear(void)
{
	transfer_many(LINK_OPEN(.to.cq = own_cq_in(allocator_of_junk(&far)->domain, 15)),
		      SHORT_SEND, 50, 5);
}

static void resizing_again_and_again_borrows_no_more(void)
{
	struct allocator *allocator = allocator_new(&far);
	struct link *link = LINK_OPEN(.to.cq = own_cq_in(allocator->domain, 63));

	for (int round = 0; round < 20; round++) {
		MUST(ibv_resize_cq(link->to.cq, round % 2 ? 63 : 127));
		transfer(link, SHORT_SEND);
	}
	assert_int_equal(allocator_live_blocks(allocator), 2); /* the ring and the record */
}

static void *lend(size_t size, void *loans)
{
	++*(int *)loans;
	return memset(MUST_GET(aligned_alloc(getpagesize(), size)), JUNK, size);
}

static void take_back(void *memory, void *loans)
{
	--*(int *)loans;
	free(memory);
}

static void records_share_the_pages_of_a_contexts_allocator(void)
{
	enum {
		CQS = 20
	};
	int loans = 0;
	struct mlx5dv_ctx_allocators allocators = { lend, take_back, &loans };

	MUST(mlx5dv_set_context_attr(near.context, MLX5DV_CTX_ATTR_BUF_ALLOCATORS, &allocators));
	for (int i = 0; i < CQS; i++)
		own_cq(&near, 1);
	assert_int_equal(loans, CQS + 1);
	release_all();
	assert_int_equal(loans, 0);
}

static const struct test tests[] = {
	TEST(a_qp_needs_no_memory_that_the_cpu_can_write, .variants = RC | UD),
	TEST(nor_does_a_work_queue),
	TEST(a_cq_gets_only_its_owner_bytes),
	TEST(an_srq_gets_only_its_links),
	TEST(a_post_writes_its_whole_record),
	TEST(a_cq_works_in_memory_that_was_not_clear),
	TEST(resizing_again_and_again_borrows_no_more),
	TEST(records_share_the_pages_of_a_contexts_allocator),
};
TOPIC(callers)
