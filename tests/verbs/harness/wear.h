/*
 * Long use of queues by one thread. Ours then favours that thread, by a bias in each queue's lock,
 * and takes other ways through its code.
 */
#pragma once

#include "harness/link.h"

enum {
	/* Calls in a row that are sure to earn the bias of a queue that never had one. */
	USES_FOR_BIAS = 5000
};

/* Uses the send queue, the peer's receive queue and both CQs that many times each. */
void link_use(struct link *link, int uses);
/* A job: USES_FOR_BIAS uses. */
void link_wear(void *link);
/* The same, if the variant is WORN_QUEUES. */
void link_age(void *link);

/* Uses a send queue without sending, which is far faster. The QP must have send_ops_flags. */
void open_empty_batches(struct ibv_qp *qp, int count);
