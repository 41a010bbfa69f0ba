/* The real-kernel tier: CMD runs in a QEMU guest, whose mlx5 driver finds two PCI functions. */
#ifndef SIM_VM_VM_H
#define SIM_VM_VM_H

#include "engine/fabric.h"

struct vm_options {
	char **command;		/* NULL-terminated */
	const char *kernel;	/* the series, such as "6.12" */
	unsigned int timeout_s; /* for CMD; 0 for none */
};

/* Returns CMD's exit status, or EXIT_MODEL_FAILURE if the guest hung or its kernel complained. */
int vm_run(const struct vm_options *options, struct fabric *fabric);

#endif
