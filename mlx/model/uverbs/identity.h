/* How the process tier's ports are set up. */
#ifndef SIM_UVERBS_IDENTITY_H
#define SIM_UVERBS_IDENTITY_H

#include "engine/fabric.h"
#include "engine/identity.h"

/* Does what a subnet manager would, or the host's network configuration. */
void identity_activate_ports(struct fabric *fabric);

#endif
