/*
 * One use of one queue of a link, which moves a message one step on: posting its send, posting its
 * receive, or taking its receive's completion. The steps before and after are made apart from it,
 * so that a test decides where and when the visit itself happens. A signal handler may make it.
 *
 * Visits to one queue must enter it, and be checked, in the order of their creation.
 */
#pragma once

#include "harness/actor.h"
#include "harness/transfer.h"
#include "harness/wear.h"

/* A test for each kind of queue, new and worn, through each interface that the queue has. */
#define TEST_EVERY_QUEUE(function, ...)                                                           \
	TEST(function, .variants = SEND_QUEUE | BOTH_POSTS | BOTH_AGES, __VA_ARGS__),             \
		TEST(function, .variants = RECEIVE_QUEUE | RC | RC_SRQ | BOTH_AGES, __VA_ARGS__), \
		TEST(function, .variants = COMPLETION_QUEUE | BOTH_POLLS | BOTH_AGES, __VA_ARGS__)

/* Deep, so that wearing it takes few waits for the adapter. */
struct link *link_to_visit(void);
/* The same after link_age. */
struct link *aged_link(void);

/* Under FEW_REGISTERS, the next QP then shares its register with one of so many that follow it. */
void use_up_dedicated_registers(void);
enum {
	NEIGHBOURS = 4
};

/* `queue` is SEND_QUEUE, RECEIVE_QUEUE or COMPLETION_QUEUE. Owned by the case. */
struct visit *visit_new_to(struct link *link, unsigned int queue);
/* To the variant's queue. */
struct visit *visit_new(struct link *link);

/* The visit will fault inside its queue, and the handler of SIGSEGV will run `handler`. */
void visit_interrupt(struct visit *visit, job handler, void *argument);

/* Jobs, on a visit. */
void visit_make(void *visit);
/* The same through ibv_post_send or ibv_poll_cq, whatever the variant. */
void visit_make_in_one_call(void *visit);
/* The same in two jobs, between which a batch with a half-built request, or a poll, is open. */
void visit_begin(void *argument);
void visit_end(void *argument);
/* Moves a poll that is open at `visit` on to `next`, which must then be ended in its place. */
void visit_advance(struct visit *visit, struct visit *next);

/* Sees the message through, and checks all of it. */
void visit_check(struct visit *visit);
