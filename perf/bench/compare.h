/* Measures one row on every contender. */
#pragma once

#include "contender.h"

#define PEER "peer"

enum {
	MAX_CONTENDERS = 4
};

struct comparison {
	struct contender contenders[MAX_CONTENDERS]; /* ours, the system's stock, then any others */
	int count;
	struct site site;
	bool timing;
	bool stepping; /* which counts the data path's instructions */
};

/* Returns NULL, or why the row cannot run here; the caller frees that. */
char *compare_obstacle(struct comparison *comparison, const struct row *row);

/*
 * Returns the row's result: "figures", an object for each contender and for the PEER, which has the
 * lowest of the stocks' figures; and "ratios", the peer's time and instructions over ours, and
 * under OTHER_BUILD its time over that build's.
 */
json_t *compare_row(struct comparison *comparison, const struct row *row);

/* These give NULL for what the result lacks. */
json_t *result_figure(const json_t *result, const char *contender, const char *key);
json_t *result_ratio(const json_t *result, const char *key);
