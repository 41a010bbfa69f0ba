#include "mlx/provider/verbs/refusal.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel-abi/release.h"

#define MELLANOX 0x15b3
#define PCI(id)                                                             \
	{                                                                   \
		.kind = VERBS_MATCH_PCI, .vendor = MELLANOX, .device = (id) \
	}

/* These have the same kernel driver, but their CQEs lack the user index. */
#define CONNECT_IB 0x1011
#define CONNECT_IB_VF 0x1012

/* Where the kernel names the driver, that decides. The PCI ids serve where there is only sysfs. */
/* clang-format off */
const struct verbs_match_ent adapters[] = {
	{ .kind = VERBS_MATCH_DRIVER_ID, .driver_id = RDMA_DRIVER_MLX5 },
	PCI(CONNECT_IB), PCI(CONNECT_IB_VF),		    /* only to say why we refuse them */
	PCI(0x1013), PCI(0x1014), PCI(0x1015), PCI(0x1016), /* ConnectX-4, Lx, and their VFs */
	PCI(0x1017), PCI(0x1018), PCI(0x1019), PCI(0x101a), /* ConnectX-5 and Ex */
	PCI(0x101b), PCI(0x101c), PCI(0x101d), PCI(0x101f), /* ConnectX-6, Dx and Lx */
	PCI(0x1021), PCI(0x1023), PCI(0x1025),		    /* ConnectX-7 to -9 */
	PCI(0x1027), PCI(0x2101),			    /* ConnectX-10, on PCIe and on NVLink */
	PCI(0x101e),					    /* the VF of all from 6 Dx on */
	PCI(0xa2d2), PCI(0xa2d3), PCI(0xa2d6), PCI(0xa2dc), PCI(0xa2df), /* BlueField 1 to 4 */
	{ .kind = VERBS_MATCH_END },
};
/* clang-format on */

static const char *refusal(const char *format, const char *subject, const char *reason)
{
	static char line[256];

	if (!reason)
		return NULL;
	snprintf(line, sizeof(line), format, subject, reason);
	return line;
}

/* 0 if the device is on another bus. */
static unsigned long pci_id(const char *device_folder, const char *file)
{
	char text[16] = "";

	ibv_read_sysfs_file(device_folder, file, text, sizeof(text));
	return strtoul(text, NULL, 16);
}

/* If we may not open the device, the caller will learn that from whichever provider has it. */
static bool lacks_uar_object(const char *uverbs_name)
{
	char path[PATH_MAX];
	bool exists;
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", uverbs_name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return false;
	exists = method_exists(fd, RDMA_DRIVER_MLX5, MLX5_IB_OBJECT_UAR,
			       MLX5_IB_METHOD_UAR_OBJ_ALLOC);
	close(fd);
	return !exists;
}

static const char *objection_to_adapter(const char *folder, const char *uverbs_name)
{
	unsigned long id = pci_id(folder, "device/device");

	if (id == CONNECT_IB || id == CONNECT_IB_VF)
		return "it is a Connect-IB";
	if (lacks_uar_object(uverbs_name))
		return "the kernel lacks mlx5's UAR object (Linux 5.7)";
	return NULL;
}

const char *refusal_of_library(void)
{
	return refusal("leaving all devices to other providers: %s %s", verbs_library_name(),
		       verbs_library_objection());
}

const char *refusal_of_device(const struct verbs_sysfs_dev *device)
{
	return refusal("leaving %s to other providers: %s", device->ibdev_name,
		       objection_to_adapter(device->ibdev_path, device->sysfs_name));
}

/* This misses only subfunctions and adapters to come, whose kernels are all new enough. */
static bool is_listed_adapter(const char *folder)
{
	unsigned long vendor = pci_id(folder, "device/vendor");
	unsigned long id = pci_id(folder, "device/device");

	for (const struct verbs_match_ent *entry = adapters; entry->kind != VERBS_MATCH_END;
	     entry++)
		if (entry->kind == VERBS_MATCH_PCI && entry->vendor == vendor &&
		    entry->device == id)
			return true;
	return false;
}

static const char *refusal_of_all_for_one(const char *sysfs, const char *uverbs_folder)
{
	char name[IBV_SYSFS_NAME_MAX] = "", folder[PATH_MAX];

	ibv_read_sysfs_file(uverbs_folder, "ibdev", name, sizeof(name));
	snprintf(folder, sizeof(folder), "%s/class/infiniband/%s", sysfs, name);
	if (!is_listed_adapter(folder))
		return NULL;
	return refusal("leaving %s, and with it all devices, to other providers: %s", name,
		       objection_to_adapter(folder, basename(uverbs_folder)));
}

static const char *refusal_of_any_adapter(void)
{
	/* ibv_get_sysfs_path would settle the path for good, and the program may yet set it. */
	const char *sysfs = secure_getenv("SYSFS_PATH") ?: "/sys";
	const char *found = NULL;
	char pattern[PATH_MAX];
	glob_t listed;

	snprintf(pattern, sizeof(pattern), "%s/class/infiniband_verbs/uverbs*", sysfs);
	if (glob(pattern, 0, NULL, &listed))
		return NULL;
	for (char **folder = listed.gl_pathv; *folder && !found; folder++)
		found = refusal_of_all_for_one(sysfs, *folder);
	globfree(&listed);
	return found;
}

const char *refusal_of_machine(void)
{
	static const char *found;
	static bool looked;

	if (!looked)
		found = refusal_of_library() ?: refusal_of_any_adapter();
	looked = true;
	return found;
}
