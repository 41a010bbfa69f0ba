#include "sabotage.h"

#include <errno.h>
#include <glib.h>
#include <malloc.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel-abi/helpers.h"
#include "support/ioctl_hook.h"

/* glibc's allocator under its other names, since dlsym itself allocates. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

struct sabotage sabotage;

static bool fails(const char *call, size_t size, int error)
{
	if (!sabotage.watching)
		return false;
	sabotage.largest_request = MAX(sabotage.largest_request, size);
	if (!sabotage.countdown || --sabotage.countdown)
		return false;
	sabotage.failed_call = call;
	errno = sabotage.error = error;
	return true;
}

static void *counted(void *block)
{
	sabotage.heap_blocks += block != NULL;
	return block;
}

static long pages_of(size_t size)
{
	return (size + getpagesize() - 1) / getpagesize();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */

void *malloc(size_t size)
{
	return fails(__func__, size, ENOMEM) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
	return fails(__func__, count * size, ENOMEM) ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
	if (!block)
		return malloc(size);
	return fails(__func__, size, ENOMEM) ? NULL : __libc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return fails(__func__, size, ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = aligned_alloc(alignment, size);
	return *block ? 0 : ENOMEM;
}

void free(void *block)
{
	sabotage.heap_blocks -= block != NULL;
	__libc_free(block);
}

/* With 64-bit offsets, this is the name that mmap goes by. */
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (fails(__func__, size, ENOMEM))
		return MAP_FAILED;
	address = NEXT(mmap64)(address, size, protection, flags, fd, offset);
	sabotage.mapped_pages += address == MAP_FAILED ? 0 : pages_of(size);
	return address;
}

int munmap(void *address, size_t size)
{
	sabotage.mapped_pages -= pages_of(size);
	return NEXT(munmap)(address, size);
}

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	if (request == RDMA_VERBS_IOCTL && fails("ioctl", 0, SABOTAGED_COMMAND_ERROR))
		return -1;
	sabotage.commands += sabotage.watching;
	return NEXT(ioctl)(fd, request, argument);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Shielding splits a mapping, and so fails when the process has all that it may have. */
int ibv_dontfork_range(void *base, size_t size)
{
	if (fails(__func__, 0, ENOMEM))
		return -1;
	sabotage.shielded_pages += pages_of(size);
	return NEXT(ibv_dontfork_range)(base, size);
}

int ibv_dofork_range(void *base, size_t size)
{
	/* libibverbs also calls this for a region of device memory, which has no address. */
	sabotage.shielded_pages -= base ? pages_of(size) : 0;
	return NEXT(ibv_dofork_range)(base, size);
}

/* An import lists the devices again, and a failure in there only makes libibverbs overlook one. */
struct ibv_device **ibv_get_device_list(int *num_devices)
{
	bool watching = sabotage.watching;
	struct ibv_device **devices;

	sabotage.watching = false;
	devices = NEXT(ibv_get_device_list)(num_devices);
	sabotage.watching = watching;
	return devices;
}
