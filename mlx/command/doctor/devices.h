/* The kernel's two ways of listing RDMA devices and ports, whether or not a provider takes them. */
#pragma once

#include "mlx/command/doctor/report.h"

/* These return an array of devices. The first returns null if the kernel has no RDMA netlink. */
json_t *devices_from_netlink(void);
json_t *devices_from_sysfs(void);

/* Appends a device with no ports yet, and returns it. `firmware` may be null. */
json_t *add_device(json_t *devices, const char *name, const char *firmware);
/* `state` is an enum ibv_port_state. */
void add_port(json_t *device, unsigned int number, unsigned int state, bool infiniband,
	      unsigned int lid);
