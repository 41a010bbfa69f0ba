/* Collects the rows' results by group, as JSON, and prints them as a table while they arrive. */
#pragma once

#include "compare.h"

struct report {
	json_t *groups[GROUP_COUNT];
	int name_width;
};

void report_add(struct report *report, const struct row *row, json_t *result);

/* Prints each group's geometric means and worst rows, and returns the whole document. */
json_t *report_finish(struct report *report, const struct comparison *comparison);
