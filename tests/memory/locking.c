/* Programs that call mlockall, which charges for address space whether or not it is used. */
#include "harness/limits.h"
#include "harness/transfer.h"
#include "usage.h"

#include <sys/mman.h>

enum {
	DEFAULT_LIMIT = 8 * MIB,
	CONTEXTS = 8
};

static void lock_all(int flags)
{
	limit_locked_memory(DEFAULT_LIMIT);
	MUST(mlockall(flags));
}

static void use_many_contexts(int flags)
{
	lock_all(flags);
	for (int i = 0; i < CONTEXTS; i++) {
		struct adapter *adapter =
			own_adapter(OWN(ibv_open_device(near.context->device)), &near);

		transfer(LINK_OPEN(.from.adapter = adapter, .to.adapter = adapter,
				   .buffer_size = 16 * KIB),
			 SHORT_SEND);
	}
}

static void contexts_work_under_the_default_limit(void)
{
	use_many_contexts(MCL_FUTURE);
}

static void so_they_do_when_locked_on_fault(void)
{
	use_many_contexts(MCL_FUTURE | MCL_ONFAULT);
}

/* This is what a later MCL_CURRENT is charged. */
static void an_idle_context_takes_little_address_space(void)
{
	long before = address_space();

	for (int i = 0; i < CONTEXTS; i++)
		OWN(ibv_open_device(near.context->device));
	assert_at_most((address_space() - before) / CONTEXTS, 400 * KIB);
}

/* Each round takes over half of the limit. */
static void freed_rings_make_room_under_the_limit(void)
{
	enum {
		ALL_DEPTHS = 8192
	};
	struct ibv_cq *cq = own_cq(&near, 1);
	struct ibv_qp *qps[ALL_DEPTHS / 16];

	lock_all(MCL_FUTURE);
	for (int depth = 16; depth <= ALL_DEPTHS / 2; depth *= 4) {
		for (int i = 0; i < ALL_DEPTHS / depth; i++)
			qps[i] = create_qp_of_depth(near.pd, cq, depth);
		for (int i = 0; i < ALL_DEPTHS / depth; i++)
			MUST(ibv_destroy_qp(qps[i]));
	}
}

/* Unlocked, the rings of a program that did this would stay cached. */
static void replaced_rings_leave_the_limit_to_the_program(void)
{
	enum {
		RING = 4 * MIB,
		WANTED = 6 * MIB
	};

	lock_all(MCL_FUTURE);
	for (int round = 0; round < 4; round++)
		MUST(ibv_destroy_cq(
			MUST_GET(ibv_create_cq(near.context, RING / 64 - 1, NULL, NULL, 0))));
	MUST(munmap(mmap(NULL, WANTED, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), WANTED));
}

static void a_ring_beyond_the_limit_is_explained(void)
{
	lock_all(MCL_FUTURE);
	assert_refused(ibv_create_cq(near.context, DEFAULT_LIMIT / 64, NULL, NULL, 0), ENOMEM);
}

static const struct test tests[] = {
	TEST(contexts_work_under_the_default_limit, .variants = RC | RC_SRQ),
	TEST(so_they_do_when_locked_on_fault),
	TEST(an_idle_context_takes_little_address_space),
	TEST(freed_rings_make_room_under_the_limit),
	TEST(replaced_rings_leave_the_limit_to_the_program),
	TEST(a_ring_beyond_the_limit_is_explained, .explains = { "may lock 8192 KiB*ulimit -l" }),
};
TOPIC(locking)
