/* What the process tier's adapters claim to be, and how their ports are set up. */
#ifndef SIM_UVERBS_IDENTITY_H
#define SIM_UVERBS_IDENTITY_H

#include "engine/fabric.h"

#define PCI_VENDOR 0x15b3
#define PCI_DEVICE 0x1017 /* ConnectX-5 */
#define VENDOR_OUI 0x02c9
#define FIRMWARE_MAJOR 16
#define FIRMWARE_MINOR 35
#define FIRMWARE_PATCH 1000
#define ONLY_PORT 1

/* Does what a subnet manager would, or the host's network configuration. */
void identity_activate_ports(struct fabric *fabric);

#endif
