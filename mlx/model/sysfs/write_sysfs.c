/*
 * Writes the part of sysfs that libibverbs and `mlxv doctor` read, for each type of link. It shows
 * the start of a run, so the build writes it once, and a run has no file of its own to leave
 * behind.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/protocol.h"
#include "uverbs/identity.h"

#define FIRST_PCI_SLOT 4

G_GNUC_PRINTF(3, 4)
static void put(const char *folder, const char *name, const char *format, ...)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);
	FILE *file = g_mkdir_with_parents(parent, 0755) ? NULL : fopen(path, "we");
	va_list arguments;

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	if (fputc('\n', file) == EOF || fclose(file))
		err(EXIT_FAILURE, "%s", path);
}

static void put_link(const char *folder, const char *name, const char *target)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	if (g_mkdir_with_parents(folder, 0755) || symlink(target, path))
		err(EXIT_FAILURE, "%s", path);
}

static void put_guid(const char *folder, const char *name, uint64_t guid)
{
	put(folder, name, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48), (uint16_t)(guid >> 32),
	    (uint16_t)(guid >> 16), (uint16_t)guid);
}

static void put_port(const char *folder, const struct port *port)
{
	put(folder, "state", "%d: ACTIVE", IBV_PORT_ACTIVE);
	put(folder, "link_layer", port->link == LINK_ETHERNET ? "Ethernet" : "InfiniBand");
	put(folder, "lid", "0x%x", port->lid);
	for (int i = 0; i < PORT_PKEYS; i++) {
		g_autofree char *name = g_strdup_printf("pkeys/%d", i);

		put(folder, name, "0x%04x", port->pkeys[i]);
	}
}

static void put_adapter(const char *root, const struct adapter *adapter)
{
	g_autofree char *node =
		g_strdup_printf("%s/class/infiniband_verbs/uverbs%u", root, adapter->index);
	/* UCX finds the PCI function by following the class's link and going up. */
	g_autofree char *place = g_strdup_printf("devices/pci0000:00/0000:00:%02x.0/infiniband/%s",
						 FIRST_PCI_SLOT + adapter->index, adapter->name);
	g_autofree char *place_from_class = g_build_filename("../..", place, NULL);
	g_autofree char *class = g_build_filename(root, "class/infiniband", NULL);
	g_autofree char *device = g_build_filename(root, place, NULL);
	g_autofree char *port = g_strdup_printf("%s/ports/%d", device, ONLY_PORT);

	put_link(class, adapter->name, place_from_class);
	put_link(device, "device", "../..");

	put(node, "ibdev", "%s", adapter->name);
	put(node, "dev", "%u:%u", UVERBS_MAJOR, UVERBS_FIRST_MINOR + adapter->index);
	put(node, "abi_version", "%d", MLX5_IB_UVERBS_ABI_VERSION);

	put(device, "node_type", "%d: CA", IBV_NODE_CA);
	put(device, "board_id", BOARD_ID);
	put(device, "fw_ver", "%d.%d.%d", FIRMWARE_MAJOR, FIRMWARE_MINOR, FIRMWARE_PATCH);
	put_guid(device, "node_guid", adapter->guid);
	put_guid(device, "sys_image_guid", adapter->guid);
	put(device, "device/vendor", "0x%04x", PCI_VENDOR);
	put(device, "device/device", "0x%04x", PCI_DEVICE);
	put(device, "device/modalias", "pci:v%08Xd%08Xsv%08Xsd00000001bc02sc07i00", PCI_VENDOR,
	    PCI_DEVICE, PCI_VENDOR);
	put_port(port, &adapter->port);
}

static void put_tree(const char *folder, const char *name, enum link link)
{
	g_autofree char *root = g_build_filename(folder, name, NULL);
	struct fabric *fabric = fabric_create(link, NULL);

	identity_activate_ports(fabric);
	for (int i = 0; i < FABRIC_ADAPTERS; i++)
		put_adapter(root, &fabric->adapters[i]);
	put(root, "class/infiniband_verbs/abi_version", "%d", IB_USER_VERBS_ABI_VERSION);
	fabric_destroy(fabric);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(EXIT_FAILURE, "usage: %s FOLDER", argv[0]);
	put_tree(argv[1], "ib", LINK_INFINIBAND);
	put_tree(argv[1], "roce", LINK_ETHERNET);
	return EXIT_SUCCESS;
}
