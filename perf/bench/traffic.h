/* Runs a row of the data path, one burst at a time, inside a worker. */
#pragma once

#include "rows.h"
#include "testbed.h"

#include <jansson.h>

struct traffic;

/* Makes the queues, starts the threads and warms them up. */
struct traffic *traffic_create(const struct testbed *testbed, const struct row *row);

/* Returns nanoseconds per operation. */
double traffic_time(struct traffic *traffic);

/* Single-steps a short burst of a row with one thread. Returns the counts per operation. */
json_t *traffic_count(struct traffic *traffic);
