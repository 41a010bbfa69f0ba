/* The two clock pages: the adapter's counter, and the kernel's scale from it to wall-clock time. */
#ifndef SIM_UVERBS_CLOCK_H
#define SIM_UVERBS_CLOCK_H

#include "engine/fabric.h"
#include "uverbs/shared.h"

struct clock {
	struct fabric *fabric;
	struct shared counter, info;
	uint64_t epoch_ns; /* the wall-clock time at which the counter read 0 */
};

void clock_init(struct clock *clock, struct fabric *fabric);
void clock_release(struct clock *clock);
void clock_update(struct clock *clock);

#endif
