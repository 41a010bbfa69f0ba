/* A thread's part in a burst of the data path. */
#pragma once

#include "loops.h"

struct role {
	void (*prepare)(struct lane *lane);
	loop_function *loop;
	int passes; /* through the plan, in each burst */
	bool never_polls;
};

const struct role *role_of(const struct row *row, int thread);

/* These are for each thread. The lead-in undoes what the model did to the caches. */
int lead_in_operations(const struct row *row);
int timed_operations(const struct row *row);
int counted_operations(const struct row *row);
int planned_requests(const struct row *row);
