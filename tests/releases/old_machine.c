/* Preloaded ahead of the model, this makes the machine look as old as OLD_MACHINE says. */
#include <dlfcn.h>
#include <errno.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

int ibv_read_sysfs_file(const char *folder, const char *file, char *text, size_t size);

static bool has_old(const char *part)
{
	const char *old_part = getenv("OLD_MACHINE");

	return old_part && !strcmp(old_part, part);
}

int ioctl(int fd, unsigned long request, ...)
{
	int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
	const struct ib_uverbs_ioctl_hdr *call;
	va_list arguments;

	va_start(arguments, request);
	call = va_arg(arguments, void *);
	va_end(arguments);
	/* Only the probe, which has no attributes: stock must still get its pages. */
	if (has_old("kernel") && request == RDMA_VERBS_IOCTL &&
	    call->object_id == MLX5_IB_OBJECT_UAR && !call->num_attrs) {
		errno = EPROTONOSUPPORT;
		return -1;
	}
	return next(fd, request, call);
}

int ibv_read_sysfs_file(const char *folder, const char *file, char *text, size_t size)
{
	typeof(ibv_read_sysfs_file) *next = dlsym(RTLD_NEXT, "ibv_read_sysfs_file");

	if (has_old("adapter") && !strcmp(file, "device/device"))
		return snprintf(text, size, "0x1011");
	return next(folder, file, text, size);
}
