/* A provider in the comparison, and the worker process that currently runs a row on it. */
#pragma once

#include "testbed.h"

#include <jansson.h>
#include <stdio.h>

#define OURS "mlxv"
#define OTHER_BUILD "other_build"

struct contender {
	const char *name;
	enum provider provider;
	const char *prefix;   /* of a stock other than the system's */
	const char *launcher; /* the mlxv of a build other than the benchmark's own */
	const struct site *site;
	char *library; /* as its workers have proved it */
	const struct row *row;
	GPid process;
	FILE *requests;
	FILE *replies;
};

/* Starts a worker, on the adapter or a model of its own, and checks which library has the device.
 */
void contender_start(struct contender *contender, const struct row *row, bool pinned);

json_t *contender_ask(struct contender *contender, const char *request);

/* Tries the row in a worker of its own. Returns NULL, or why it cannot run; the caller frees that.
 */
char *contender_try(struct contender *contender, const struct row *row);

/* Ends the worker, and the benchmark too if the model saw a rule broken. */
void contender_stop(struct contender *contender);
