/* Measures one row on every contender. */
#pragma once

#include "contender.h"

enum {
	MAX_CONTENDERS = 3
};

struct comparison {
	struct contender contenders[MAX_CONTENDERS]; /* ours, then the stocks */
	int count;
	bool counts_only;
};

/*
 * Returns the row's result: "figures", an object for each contender and for the "peer", which has
 * the lowest of the stocks' figures; and "ratios", the peer's time and instructions over ours.
 */
json_t *compare_row(struct comparison *comparison, const struct row *row);
