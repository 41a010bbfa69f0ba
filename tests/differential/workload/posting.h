/* The ways of handing work to an endpoint's queues. Each does nothing if there is no room. */
#pragma once

#include "endpoint.h"

void post_random_receives(struct endpoint *end);
void post_random_sends(struct endpoint *end);

/* Requests that must leave no mark: a batch that is aborted, or one too many for the queue. */
void withdraw_random_sends(struct endpoint *end);

/* As post_random_sends(), but with keys that name nothing. The link must be renewed afterwards. */
void post_doomed_sends(struct endpoint *end);
