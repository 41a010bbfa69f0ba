/*
 * The timed loops. Their own instructions are part of every figure, so they do no more than a
 * tuned application must: make the call and look at the result.
 *
 * Each carries on where the lane stands, performs about `count` operations and returns how many.
 * A refused post or a failed completion ends the process, unless it is what the loop is for.
 */
#pragma once

#include "lane.h"

typedef int loop_function(struct lane *lane, int count);

/* An operation is one request. */
loop_function post_sends;
loop_function post_receives; /* or tags, in a row that has them */

/* An operation is one call. */
loop_function post_to_full;
loop_function arm_cq;
loop_function poll_empty;

/* An operation is one completion. These stop early at an empty CQ. */
loop_function poll_send_cq;
loop_function poll_receive_cq;
loop_function poll_errors;
loop_function poll_tags;

/* An operation is one send: its completions, its receive if it used one, and the next send. */
loop_function serve_rpcs;

/* An operation is one receive: its completion, and the post that replaces it. */
loop_function refill_srq;

/* Not timed: posts receives until the SRQ refuses one. */
void fill_srq(const struct lane *lane);

/* Not timed: takes every completion that is left. */
void poll_leftovers(struct lane *lane);
