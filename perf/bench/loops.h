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
loop_function post_receives;

/* An operation is one call. */
loop_function post_to_full;
loop_function arm_cq;
loop_function poll_empty;

/* An operation is one completion. These stop early at an empty CQ. */
loop_function poll_send_cq;
loop_function poll_receive_cq;
loop_function poll_flushed;

/* An operation is one send: its completions, its receive if it used one, and the next send. */
loop_function serve_rpcs;

/* Not timed: takes every completion that is left. */
void poll_leftovers(struct lane *lane);
