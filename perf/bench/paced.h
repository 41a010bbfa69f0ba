/* Runs a row in which a thread posts now and then to a QP that another posts to without pause. */
#pragma once

#include "rows.h"
#include "testbed.h"

/* Runs one burst, on a new QP. Returns the 99th percentile of the paced calls, in nanoseconds. */
double paced_time(const struct testbed *testbed, const struct row *row);
