/*
 * Sees or forbids system calls through seccomp, however they are made. A filter holds for the
 * calling thread and those that it starts later, until they end. A process can have one watch.
 */
#pragma once

#include "harness/actor.h"

enum call_kind {
	BARRIERS = 1 << 0, /* membarrier, which interrupts the process's other cores */
	WAITS = 1 << 1,	   /* sleeps, futexes and yields */
	WRITES = 1 << 2,
};

/* A thread that makes such a call stands still while `meanwhile`, if any, runs on another. */
void watch_calls(unsigned int kinds, job meanwhile, void *argument);
/* How many, since these kinds were last asked for. */
int calls_made(unsigned int kinds);

/* As a sandbox would. */
void forbid_membarrier(void);
