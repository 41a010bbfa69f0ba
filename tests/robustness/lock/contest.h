/*
 * Threads that fight over a row of locks, one lock after the other, each of which one of them has
 * just come to own. Like all checks here, a failure ends the process.
 */
#pragma once

#include <pthread.h>

#include "mlx/provider/base/lock.h"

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

/* Returns how many of the locks were biased when the fight began. */
unsigned int contest_run(const struct contest *contest);

/* One visit, as the data path makes it. Returns whether the thread owned the lock. */
bool guarded_visit(struct guarded *guarded, void (*interruption)(void));
/* Visits for as long as it takes to own a new lock. Returns whether the thread does. */
bool earn_bias(struct guarded *guarded);
bool new_lock_gets_biased(void);
void short_sleep(void);
