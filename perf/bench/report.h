/* Collects the rows' results by group, as JSON, and prints them as a table while they arrive. */
#pragma once

#include "compare.h"

struct report {
	json_t *results_by_group;
	json_t *skipped; /* the cause, by the row's name */
	int name_width;
};

void report_start(struct report *report, const GArray *rows);
void report_add(struct report *report, const struct row *row, json_t *result);
void report_skip(struct report *report, const struct row *row, const char *cause);

/* Prints the summaries and the skipped rows, and returns the whole document. */
json_t *report_finish(struct report *report, const struct comparison *comparison);
