/* The part of a burst that nobody times: the adapter's work, and the check that all of it was done.
 */
#pragma once

#include "lane.h"

/* Posts what is left of the lane's plan, and waits until all its CQEs are written. */
void deliver(struct lane *lane);

/* Adds what the lane has not seen of the completions that so many passes must bring. */
void tally_missing(struct tally *missing, const struct lane *lane, int passes);

/* Ends the process unless the tally is zero. */
void check_none_missing(struct tally missing);

/* For one pass of a lane that has its CQs to itself: delivers, polls and checks. */
void deliver_and_check(struct lane *lane);
