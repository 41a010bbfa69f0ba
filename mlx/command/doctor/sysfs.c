/* Lists devices and ports from sysfs, at the root that libibverbs uses. */
#include <dirent.h>
#include <stdlib.h>

#include "kernel-abi/helpers.h"
#include "mlx/command/doctor/devices.h"

#define LONGEST_VALUE 128

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Goes in natural order, so that mlx5_2 comes before mlx5_10. */
static void for_each_in(const char *folder, void (*visit)(const char *, const char *, json_t *),
			json_t *argument)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);

	for (int i = 0; i < count; i++) {
		g_autofree char *path = g_build_filename(folder, entries[i]->d_name, NULL);

		visit(path, entries[i]->d_name, argument);
		free(entries[i]);
	}
	free((void *)entries);
}

/* A state reads "4: ACTIVE", and a LID "0x1". */
static unsigned int read_number(const char *folder, const char *file)
{
	char text[LONGEST_VALUE] = "";

	ibv_read_sysfs_file(folder, file, text, sizeof(text));
	return strtoul(text, NULL, 0);
}

static void visit_port(const char *path, const char *name, json_t *device)
{
	char link_layer[LONGEST_VALUE] = "";

	ibv_read_sysfs_file(path, "link_layer", link_layer, sizeof(link_layer));
	add_port(device, strtoul(name, NULL, 10), read_number(path, "state"),
		 g_str_equal(link_layer, "InfiniBand"), read_number(path, "lid"));
}

static void visit_device(const char *path, const char *name, json_t *devices)
{
	g_autofree char *ports = g_build_filename(path, "ports", NULL);
	char firmware[LONGEST_VALUE];
	bool has_firmware = ibv_read_sysfs_file(path, "fw_ver", firmware, sizeof(firmware)) > 0;

	for_each_in(ports, visit_port, add_device(devices, name, has_firmware ? firmware : NULL));
}

json_t *devices_from_sysfs(void)
{
	g_autofree char *class = g_build_filename(ibv_get_sysfs_path(), "class/infiniband", NULL);
	json_t *devices = json_array();

	for_each_in(class, visit_device, devices);
	return devices;
}
