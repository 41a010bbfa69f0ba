/*
 * A full fence between two threads, of which one passes often and the other seldom. The first pays
 * nothing. The second has the kernel run the fence on every core of the process (membarrier).
 */
#pragma once

#include "mlx/provider/base/atomic.h"

extern INTERNAL atomic_bool has_membarrier;

/* Readies the process, once. */
void fence_setup(void);
/* The seldom side. A signal handler may call it. */
void fence_heavily(void);

/* The frequent side. Returns false, having ordered nothing, if the process lacks membarrier. */
INLINE bool fence_for_free(void)
{
	atomic_signal_fence(memory_order_seq_cst);
	return acquire_if(&has_membarrier, ==, true);
}
