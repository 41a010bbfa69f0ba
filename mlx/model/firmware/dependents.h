/* The kernel keeps its own objects in order, but a DEVX client may destroy anything at any time. */
#ifndef SIM_FIRMWARE_DEPENDENTS_H
#define SIM_FIRMWARE_DEPENDENTS_H

#include "engine/fabric.h"

/* Whether a queue, key or multicast group points to this CQ, SRQ, QP or address space. */
bool has_dependents(const struct adapter *adapter, const void *object);

#endif
