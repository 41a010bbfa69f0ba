/*
 * Threads that fight over a row of locks, one lock after the other, so that each is biased, revoked
 * and earned back. Like all checks here, a failure ends the process.
 */
#pragma once

#include <pthread.h>

#include "mlx/base/lock.h"

/* A lock, and what would show that two threads were inside it at once. */
struct guarded {
	struct lock lock;
	const void *volatile occupant;
	volatile unsigned long visits;
};

struct contest {
	unsigned int threads, locks;
	void (*interruption)(void); /* what a thread now and then does while it is inside */
	void (*half_time)(void);    /* one thread calls it, as the others go on; may be null */
};

/* Returns how many of the visits were made under a bias. */
unsigned long contest_run(const struct contest *contest);

/* One visit, as the data path makes it. Returns whether the thread owned the lock. */
bool guarded_visit(struct guarded *guarded, void (*interruption)(void));
/* Whether a thread that is alone on a new lock comes to own it. */
bool new_lock_gets_biased(void);
void short_sleep(void);
