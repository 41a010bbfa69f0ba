/* A provider in the comparison, and the worker process that currently runs a row on it. */
#pragma once

#include "rows.h"

#include "support/adapter.h"

#include <jansson.h>
#include <stdio.h>

#define OURS "mlxv"

struct contender {
	const char *name;
	enum provider provider;
	const char *prefix; /* of a stock other than the system's */
	char *library;	    /* as its workers have proved it */
	const struct row *row;
	GPid model;
	FILE *requests;
	FILE *replies;
};

/* Starts a worker on a model of its own, and checks that the right library has the device. */
void contender_start(struct contender *contender, const struct row *row, bool pinned);

json_t *contender_ask(struct contender *contender, const char *request);

/* Ends the worker, and the benchmark too if the model saw a rule broken. */
void contender_stop(struct contender *contender);
