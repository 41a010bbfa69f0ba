/* Preloaded ahead of the model, this makes the kernel seem to lack mlx5's UAR object. */
#include <errno.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "support/ioctl_hook.h"

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	const struct ib_uverbs_ioctl_hdr *call = argument;

	/* Only the probe, which has no attributes: stock must still get its pages. */
	if (request == RDMA_VERBS_IOCTL && call->object_id == MLX5_IB_OBJECT_UAR &&
	    !call->num_attrs) {
		errno = EPROTONOSUPPORT;
		return -1;
	}
	return NEXT(ioctl)(fd, request, call);
}
