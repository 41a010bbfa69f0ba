/* Memory on the adapter: copying to and from it, and traffic that starts or ends there. */
#include "harness/transfer.h"

enum {
	SIZE = 1024,
	OFFSET = 256,
	SEED = 7
};

static struct ibv_dm *own_dm(const struct adapter *adapter)
{
	require(adapter->device_attr.max_dm_size >= 2 * SIZE, "device memory");
	return OWN(ibv_alloc_dm(adapter->context, &(struct ibv_alloc_dm_attr){ .length = SIZE }));
}

/* Address 0 of the region is OFFSET bytes into the memory. */
static struct ibv_mr *register_dm(struct ibv_pd *pd, struct ibv_dm *dm)
{
	return OWN(
		ibv_reg_dm_mr(pd, dm, OFFSET, SIZE - OFFSET, FULL_ACCESS | IBV_ACCESS_ZERO_BASED));
}

static void fill_dm(struct ibv_dm *dm, size_t offset, size_t length, uint32_t seed)
{
	uint8_t bytes[SIZE];

	pattern_fill(bytes, length, seed);
	MUST(ibv_memcpy_to_dm(dm, offset, bytes, length));
}

static void expect_in_dm(struct ibv_dm *dm, size_t offset, size_t length, uint32_t seed)
{
	uint8_t bytes[SIZE + 1];

	memset(bytes, BLANK, sizeof(bytes));
	MUST(ibv_memcpy_from_dm(bytes, dm, offset, length));
	assert_int_equal(pattern_span(bytes, length, seed), length);
	assert_int_equal(bytes[length], BLANK);
}

static void copies_reach_their_own_bytes(void)
{
	struct ibv_dm *first = own_dm(&near), *second = own_dm(&near);

	fill_dm(first, 0, SIZE, SEED);
	fill_dm(second, 0, SIZE, SEED + 1);
	for (size_t length = 4; length <= 68; length += 4) {
		fill_dm(first, SIZE - length, length, length);
		expect_in_dm(first, SIZE - length, length, length);
		expect_in_dm(first, 0, SIZE - length, SEED);
	}
	expect_in_dm(second, 0, SIZE, SEED + 1);
}

static void expect_copy_refused(struct ibv_dm *dm, uint64_t offset, size_t length, int error)
{
	uint32_t words[4] = { 0 };

	assert_int_equal(ibv_memcpy_to_dm(dm, offset, words, length), error);
	assert_int_equal(ibv_memcpy_from_dm(words, dm, offset, length), error);
}

static void a_copy_must_be_aligned_and_in_range(void)
{
	struct ibv_dm *dm = own_dm(&near);

	expect_copy_refused(dm, 2, 4, EINVAL);
	expect_copy_refused(dm, 0, 6, EINVAL);
	expect_copy_refused(dm, SIZE - 4, 8, EFAULT);
}

static void a_range_that_wraps_is_out_of_range(void)
{
	expect_copy_refused(own_dm(&near), UINT64_MAX - 3, 8, EFAULT);
}

static void a_send_starts_in_device_memory(void)
{
	struct message *message = message_new(LINK_OPEN(), PLAIN_SEND);
	struct ibv_dm *dm = own_dm(&near);

	fill_dm(dm, OFFSET, PLAIN_LENGTH, message->seed);
	message->local.sges[0] =
		(struct ibv_sge){ 0, PLAIN_LENGTH, register_dm(near.pd, dm)->lkey };
	messages_deliver(message, 1);
}

static void a_peer_writes_and_reads_device_memory(void)
{
	struct link *link = LINK_OPEN();
	struct ibv_dm *dm = own_dm(&far);
	struct message *write = message_new(link, PLAIN_WRITE),
		       *read = message_new(link, PLAIN_READ);

	write->wr.wr.rdma.rkey = register_dm(far.pd, dm)->rkey;
	write->wr.wr.rdma.remote_addr = 0;
	read->wr.wr.rdma = write->wr.wr.rdma;
	read->seed = write->seed;
	messages_deliver_unpolled(write, 1);
	messages_deliver_unpolled(read, 1);
	expect_in_dm(dm, OFFSET, PLAIN_LENGTH, write->seed);
}

static void an_allocation_or_region_that_cannot_be_valid_is_refused(void)
{
	struct ibv_alloc_dm_attr too_much = { .length = near.device_attr.max_dm_size + SIZE };
	struct ibv_dm *dm = own_dm(&near);

	assert_null(ibv_alloc_dm(near.context, &too_much));
	assert_refused(
		ibv_alloc_dm(near.context, &(struct ibv_alloc_dm_attr){ SIZE, .comp_mask = 1 }),
		EINVAL);
	assert_refused(ibv_reg_dm_mr(near.pd, dm, 0, SIZE, FULL_ACCESS), EINVAL);
	assert_refused(ibv_reg_dm_mr(near.pd, dm, OFFSET, SIZE, IBV_ACCESS_ZERO_BASED), EINVAL);
	assert_refused(
		ibv_reg_dm_mr(near.pd, dm, 0, SIZE, IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND),
		EINVAL);
	register_dm(near.pd, dm);
	assert_int_equal(ibv_free_dm(dm), EBUSY);
}

static void an_importer_sees_the_same_bytes(void)
{
	struct ibv_dm *dm = own_dm(&near);
	struct ibv_dm *imported = MUST_GET(ibv_import_dm(own_imported_context(&near), dm->handle));

	fill_dm(dm, 0, SIZE, SEED);
	expect_in_dm(imported, 0, SIZE, SEED);
	fill_dm(imported, OFFSET, OFFSET, SEED + 1);
	ibv_unimport_dm(imported);
	expect_in_dm(dm, OFFSET, OFFSET, SEED + 1);
}

static const struct test tests[] = {
	TEST(copies_reach_their_own_bytes),
	TEST(a_copy_must_be_aligned_and_in_range,
	     .explains = { "offset 2 and length 4; both must be multiples of 4",
			   "8 bytes at offset 1020 runs past" }),
	TEST(a_range_that_wraps_is_out_of_range, .stock_differs = "its check overflows",
	     .explains = { "runs past" }),
	TEST(a_send_starts_in_device_memory, .variants = RC | UD),
	TEST(a_peer_writes_and_reads_device_memory),
	TEST(an_allocation_or_region_that_cannot_be_valid_is_refused,
	     .explains = { "max_dm_size is", "comp_mask 0x1", "cannot have access flags" }),
	TEST(an_importer_sees_the_same_bytes),
};
TOPIC(device_memory)
