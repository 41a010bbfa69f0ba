/* Runs a row in which one thread uses some QPs and then another makes its first call on each. */
#pragma once

#include "rows.h"
#include "testbed.h"

/* Runs one burst, on new queues in a new context. Returns nanoseconds per first call. */
double handover_time(const struct testbed *testbed, const struct row *row);
