/* The real-kernel tier: CMD runs in a QEMU guest, whose mlx5 driver finds two PCI functions. */
#ifndef SIM_VM_VM_H
#define SIM_VM_VM_H

#include "command/options.h"
#include "engine/fabric.h"

/* Returns CMD's exit status, or EXIT_MODEL_FAILURE if the guest hung or its kernel complained. */
int vm_run(const struct options *options, struct fabric *fabric);

#endif
