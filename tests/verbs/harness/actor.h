/*
 * A thread that does what the case tells it, one job at a time. Only actor_new allocates, so a
 * signal handler may give the orders. No order makes a futex or sleep call, which tests count.
 */
#pragma once

typedef void (*job)(void *argument);

/* Owned by the case. Releasing it ends the thread. */
struct actor *actor_new(void);

void actor_start(struct actor *actor, job work, void *argument);
void actor_finish(struct actor *actor);
/* Start and finish. */
void actor_run(struct actor *actor, job work, void *argument);

/* Returns when the job has ended, or is asleep on a lock, or has been spinning for a while. */
void actor_settle(struct actor *actor);
/* Starts a job, which must come to wait. */
void actor_start_blocked(struct actor *actor, job work, void *argument);
/* The job must be waiting still. */
void actor_expect_blocked(struct actor *actor);
