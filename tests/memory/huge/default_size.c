/*
 * Plays a machine whose only huge pages are of 32 MiB. Ordinary pages stand in for them, under
 * Linux's rules: a mapping is rounded up to whole pages, and only whole pages can be unmapped.
 */
#include "harness/transfer.h"
#include "support/interpose.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
	HUGE_SHIFT = 25,
	HUGE_SIZE = 1 << HUGE_SHIFT
};

static struct {
	char *start;
	size_t size;
} huge_mappings[8];
static size_t pages_taken;

static void __attribute__((constructor)) replace_meminfo(void)
{
	MUST(unshare(CLONE_NEWNS));
	MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(mount("none", "/dev/shm", "tmpfs", 0, NULL));
	if (!g_file_set_contents("/dev/shm/meminfo", "Hugepagesize:      32768 kB\n", -1, NULL))
		errx(EXIT_FAILURE, "cannot write a file in /dev/shm");
	MUST(mount("/dev/shm/meminfo", "/proc/meminfo", NULL, MS_BIND, NULL));
	MUST(umount2("/dev/shm", MNT_DETACH));
}

static size_t take_pages(size_t size)
{
	size_t pages = (size + HUGE_SIZE - 1) / HUGE_SIZE;

	pages_taken += pages;
	return pages * HUGE_SIZE;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */

int shmget(key_t key, size_t size, int flags)
{
	return NEXT(shmget)(key, flags & SHM_HUGETLB ? take_pages(size) : size,
			    flags & ~SHM_HUGETLB);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	int shift = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;

	if (!(flags & MAP_HUGETLB))
		return NEXT(mmap64)(address, size, protection, flags, fd, offset);
	FOR_EACH(mapping, huge_mappings) {
		if (mapping->start || (shift && shift != HUGE_SHIFT))
			continue;
		mapping->size = take_pages(size);
		mapping->start = NEXT(mmap64)(address, mapping->size, protection,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		return mapping->start;
	}
	errno = ENOMEM;
	return MAP_FAILED;
}

int munmap(void *address, size_t size)
{
	FOR_EACH(mapping, huge_mappings) {
		if (mapping->start != address)
			continue;
		assert_int_equal(size, mapping->size);
		mapping->start = NULL;
	}
	return NEXT(munmap)(address, size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void rings_share_a_page_of_the_default_size(void)
{
	MUST(setenv("HUGE_CQ", "y", true));
	transfer_each_opcode(LINK_OPEN(.to.adapter = &near));
	assert_int_equal(pages_taken, 1);
	release_all();
	FOR_EACH(mapping, huge_mappings)
		assert_null(mapping->start);
}

static void a_ring_may_take_several_pages(void)
{
	transfer(LINK_OPEN(.to.cq = own_cq(&far, HUGE_SIZE / 64)), SHORT_SEND);
	assert_int_equal(pages_taken, 2 + 1); /* the sender's CQ is in another context */
}

static const struct test tests[] = {
	TEST(rings_share_a_page_of_the_default_size, .setting = "HUGE_RC=y"),
	TEST(a_ring_may_take_several_pages, .setting = "HUGE_CQ=y"),
};
TOPIC(huge_pages)
