/* What the results of the rows add up to. */
#pragma once

#include <jansson.h>

/* Each takes an array of results, as compare_row gives them, and prints what it returns. */

/* For each kind of ratio that the rows have: its geometric mean, and the worst row. */
json_t *summarise_group(const char *title, const json_t *results);

/* The mean time ratios that the goals are stated in, as far as their rows ran. */
json_t *summarise_goals(const json_t *results_by_group);

/* The names of the rows where stock is quicker by more than the noise. */
json_t *summarise_slower(const json_t *results_by_group);
