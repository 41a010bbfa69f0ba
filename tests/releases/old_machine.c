/* Preloaded ahead of the model, this makes the machine look as old as OLD_MACHINE says. */
#include <errno.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/ioctl_hook.h"

int ibv_read_sysfs_file(const char *folder, const char *file, char *text, size_t size);

static bool has_old(const char *part)
{
	const char *old_part = getenv("OLD_MACHINE");

	return old_part && !strcmp(old_part, part);
}

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	const struct ib_uverbs_ioctl_hdr *call = argument;

	/* Only the probe, which has no attributes: stock must still get its pages. */
	if (has_old("kernel") && request == RDMA_VERBS_IOCTL &&
	    call->object_id == MLX5_IB_OBJECT_UAR && !call->num_attrs) {
		errno = EPROTONOSUPPORT;
		return -1;
	}
	return NEXT(ioctl)(fd, request, call);
}

int ibv_read_sysfs_file(const char *folder, const char *file, char *text, size_t size)
{
	if (has_old("adapter") && !strcmp(file, "device/device"))
		return snprintf(text, size, "0x1011");
	return NEXT(ibv_read_sysfs_file)(folder, file, text, size);
}
