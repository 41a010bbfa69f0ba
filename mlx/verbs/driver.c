/*
 * Registers with libibverbs, and says which devices are ours. A device that we decline goes to the
 * next provider; one that we accept and then fail to open does not. So every doubt is settled here.
 *
 * Each of our libraries compiles this file for itself. ON_STANDBY is true in the one that an
 * installation configures, which serves only where stock does not, in whichever order they load.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <stdio.h>
#include <unistd.h>

#include "mlx/verbs/context.h"

#define MELLANOX 0x15b3
#define PCI(id)                                                             \
	{                                                                   \
		.kind = VERBS_MATCH_PCI, .vendor = MELLANOX, .device = (id) \
	}

/* Where the kernel names the driver, that decides. The PCI ids serve where there is only sysfs. */
/* clang-format off */
static const struct verbs_match_ent adapters[] = {
	{ .kind = VERBS_MATCH_DRIVER_ID, .driver_id = RDMA_DRIVER_MLX5 },
	PCI(0x1013), PCI(0x1014), PCI(0x1015), PCI(0x1016), /* ConnectX-4, Lx, and their VFs */
	PCI(0x1017), PCI(0x1018), PCI(0x1019), PCI(0x101a), /* ConnectX-5 and Ex */
	PCI(0x101b), PCI(0x101c), PCI(0x101d), PCI(0x101f), /* ConnectX-6, Dx and Lx */
	PCI(0x1021), PCI(0x1023),			    /* ConnectX-7 and -8 */
	PCI(0x101e),					    /* the VF of all from 6 Dx on */
	PCI(0xa2d2), PCI(0xa2d3), PCI(0xa2d6), PCI(0xa2dc), PCI(0xa2df), /* BlueField 1 to 4 */
	{ .kind = VERBS_MATCH_END },
};
/* clang-format on */

/* It has the same kernel driver, but its CQEs lack the user index. */
static bool is_connect_ib(const struct verbs_sysfs_dev *device)
{
	char id[16] = "";

	ibv_read_sysfs_file(device->ibdev_path, "device/device", id, sizeof(id));
	return !strcmp(id, "0x1011") || !strcmp(id, "0x1012");
}

/* If we may not open the device, the caller will learn that from whichever provider has it. */
static bool lacks_uar_object(const struct verbs_sysfs_dev *device)
{
	char path[PATH_MAX];
	bool exists;
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", device->sysfs_name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return false;
	exists = method_exists(fd, RDMA_DRIVER_MLX5, MLX5_IB_OBJECT_UAR,
			       MLX5_IB_METHOD_UAR_OBJ_ALLOC);
	close(fd);
	return !exists;
}

/* libibverbs has loaded every plugin by the time that it asks us. */
static bool stock_is_loaded(void)
{
	void *stock = dlopen("libmlx5.so.1", RTLD_LAZY | RTLD_NOLOAD);

	return stock && !dlclose(stock);
}

static bool library_suits_us(void)
{
	const char *objection = verbs_library_objection();

	if (objection)
		explain(LOG_ERRORS, "leaving all devices to other providers: %s %s",
			verbs_library_name(), objection);
	return !objection;
}

static bool match_device(struct verbs_sysfs_dev *device)
{
	if ((ON_STANDBY && stock_is_loaded()) || !library_suits_us() || !device->match)
		return false;
	if (is_connect_ib(device))
		explain(LOG_ERRORS, "leaving %s to other providers: it is a Connect-IB",
			device->ibdev_name);
	else if (lacks_uar_object(device))
		explain(LOG_ERRORS,
			"leaving %s to other providers: the kernel lacks mlx5's UAR object (Linux 5.7)",
			device->ibdev_name);
	else
		return true;
	return false;
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *device)
{
	(void)device;
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_device_ops driver = {
	.name = "mlxv",
	.match_min_abi_version = MLX5_IB_UVERBS_ABI_VERSION,
	.match_max_abi_version = MLX5_IB_UVERBS_ABI_VERSION,
	.match_table = adapters,
	.match_device = match_device,
	.alloc_device = alloc_device,
	.uninit_device = free_device,
	.alloc_context = context_open,
	.import_context = context_import,
};

bool device_is_ours(struct ibv_device *device)
{
	return container_of(device, struct verbs_device, device)->ops == &driver;
}

static __attribute__((constructor)) void register_driver(void)
{
	int saved_errno = errno;

	verbs_register(&driver);
	errno = saved_errno;
}
