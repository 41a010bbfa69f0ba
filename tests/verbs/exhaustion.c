/* Running out of locked memory, address space or huge pages: the errno, the advice, the recovery.
 */
#include "harness/limits.h"
#include "harness/transfer.h"

#include <unistd.h>

enum {
	LOCKED_KIB = 1024,
	LARGE_CQ = (1 << 18) - 1
};

static void a_region_beyond_the_locked_memory(void)
{
	const size_t size = 2 * LOCKED_KIB * 1024;

	limit_locked_memory(LOCKED_KIB * 1024);
	assert_refused(ibv_reg_mr(near.pd, OWN_ARRAY(char, size), size, FULL_ACCESS), ENOMEM);
	transfer(LINK_OPEN(), PLAIN_SEND);
}

static void rings_beyond_the_locked_memory(void)
{
	struct ibv_qp_init_attr_ex qp = qp_attr_on(&near, own_cq(&near, 1));
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 8000, .max_sge = 15 } };

	limit_locked_memory(LOCKED_KIB * 1024);
	qp.cap.max_send_wr = 8192;
	assert_refused(ibv_create_qp_ex(near.context, &qp), ENOMEM);
	assert_refused(ibv_create_srq(near.pd, &srq), ENOMEM);
	assert_refused(ibv_create_cq(near.context, LARGE_CQ, NULL, NULL, 0), ENOMEM);
	assert_int_equal(ibv_resize_cq(qp.send_cq, LARGE_CQ), ENOMEM);
	transfer(LINK_OPEN(.from.cq = qp.send_cq), PLAIN_SEND);
}

static size_t address_space_in_use(void)
{
	g_autofree char *pages = NULL;

	assert_true(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
	return strtoull(pages, NULL, 10) * getpagesize();
}

static void a_ring_beyond_the_address_space(void)
{
	const size_t headroom = 8 * 1024 * 1024; /* half of what the ring needs */
	struct link *link = LINK_OPEN();
	rlim_t old = set_limit(RLIMIT_AS, address_space_in_use() + headroom);

	assert_refused(ibv_create_cq(near.context, LARGE_CQ, NULL, NULL, 0), ENOMEM);
	set_limit(RLIMIT_AS, old);
	transfer(link, PLAIN_SEND);
}

/* No page can be mapped, so the outcome does not depend on whether this machine has huge ones. */
static void a_ring_that_must_be_in_huge_pages(void)
{
	struct link *link = LINK_OPEN();
	rlim_t old;

	MUST(setenv("HUGE_CQ", "y", true));
	old = set_limit(RLIMIT_AS, address_space_in_use() + 1024 * 1024);
	assert_null(ibv_create_cq(near.context, 1, NULL, NULL, 0));
	set_limit(RLIMIT_AS, old);
	transfer(link, PLAIN_SEND);
}

static const struct test tests[] = {
	TEST(a_region_beyond_the_locked_memory,
	     .explains = { "cannot pin 2097152 bytes for a memory region: this process may lock 1024 KiB*ulimit -l" }),
	TEST(rings_beyond_the_locked_memory,
	     .explains = { "bytes for a QP: this process may lock 1024 KiB" }),
	TEST(a_ring_beyond_the_address_space,
	     .explains = { "cannot map*ulimit -v*vm.max_map_count" }),
	TEST(a_ring_that_must_be_in_huge_pages, .explains = { "huge pages*vm.nr_hugepages" }),
};
TOPIC(exhaustion)
