/* Runs a row of the control path inside a worker: the row's objects, a share in each burst. */
#pragma once

#include "rows.h"
#include "testbed.h"

#include <jansson.h>

enum {
	CONTROL_BURSTS = 25
};

struct control;

struct control *control_create(const struct testbed *testbed, const struct row *row);

/* Returns nanoseconds per object, with its kernel commands unless the row leaves them out. */
double control_time(struct control *control);

/* Finishes the row. Returns what it changed per object: commands, mappings, resident bytes. */
json_t *control_count(struct control *control);
