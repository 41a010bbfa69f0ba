/* The shapes that the benchmark measures, before defaults and names are filled in. */
#pragma once

#include "rows.h"

struct group_table {
	const char *name; /* on the command line and in the JSON */
	const char *title;
	const struct row *shapes;
	size_t shape_count;
	bool stepped; /* its rows' instructions are counted */
};

extern const struct group_table groups[GROUP_COUNT];
