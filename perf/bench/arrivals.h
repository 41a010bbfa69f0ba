/* Times the polling of CQEs that arrive a few at a time, and in no cache. */
#pragma once

#include "loops.h"

/*
 * For a lane whose plan has been delivered. Polls `lead_in` completions, then `timed` more, and
 * returns the nanoseconds that those took.
 */
int64_t time_arrivals(struct lane *lane, loop_function *poll, int lead_in, int timed);
