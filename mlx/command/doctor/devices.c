#include "mlx/command/doctor/devices.h"

#include <infiniband/verbs.h>
#include <string.h>

json_t *add_device(json_t *devices, const char *name, const char *firmware)
{
	json_t *device = json_pack("{s:o, s:o, s:[], s:[]}", "name", text_value(name), "firmware",
				   text_value(firmware), "ports", "providers");

	json_array_append_new(devices, device);
	return device;
}

static const char *state_name(unsigned int state)
{
	switch (state) {
	case IBV_PORT_INIT:
		return "initializing";
	case IBV_PORT_ARMED:
		return "armed";
	case IBV_PORT_ACTIVE:
	case IBV_PORT_ACTIVE_DEFER:
		return "active";
	default:
		return "down";
	}
}

void add_port(json_t *device, unsigned int number, unsigned int state, bool infiniband,
	      unsigned int lid)
{
	json_array_append_new(json_object_get(device, "ports"),
			      json_pack("{s:i, s:s, s:s, s:o}", "number", number, "state",
					state_name(state), "link_layer",
					infiniband ? "InfiniBand" : "Ethernet", "lid",
					infiniband ? json_integer(lid) : json_null()));
}

static void check_port(json_t *report, const json_t *device, const json_t *port)
{
	const char *state = text_of(port, "state");

	if (!strcmp(state, "active"))
		return;
	report_problem(
		report,
		strcmp(state, "down") != 0
			? "start a subnet manager, such as opensm, on this fabric"
			: "check the cable and the switch; on Ethernet, also `ip link set ... up`",
		"port %lld of %s is %s", number_of(port, "number"), text_of(device, "name"), state);
}

void check_devices(json_t *report)
{
	json_t *devices = devices_from_netlink();
	const json_t *device, *port;
	size_t i, j;

	json_object_set_new(report, "listed_by", json_string(devices ? "netlink" : "sysfs"));
	if (!devices)
		devices = devices_from_sysfs();
	json_object_set_new(report, "devices", devices);

	if (!json_array_size(devices))
		report_problem(
			report,
			"with an adapter, `modprobe mlx5_ib`; without one, run programs under `mlxsim --`",
			"the kernel lists no RDMA device");
	json_array_foreach(devices, i, device)
		json_array_foreach(json_object_get(device, "ports"), j, port)
			check_port(report, device, port);
}
