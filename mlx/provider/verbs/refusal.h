/*
 * Which adapters are ours, and why we may still leave them to other providers. Each refusal is a
 * whole line for the user, or null. It lasts until the next call, and calls must not race.
 */
#pragma once

#include "kernel-abi/objects.h"
#include "mlx/provider/base/compiler.h"

extern INTERNAL const struct verbs_match_ent adapters[];

/* Ask this first: a libibverbs that we refuse may lay a device out differently. */
const char *refusal_of_library(void);
const char *refusal_of_device(const struct verbs_sysfs_dev *device);

/*
 * A process has one set of direct verbs, so where they are ours we must drive every adapter. This
 * refuses if we would refuse the library or any adapter, and looks only once.
 */
const char *refusal_of_machine(void);
