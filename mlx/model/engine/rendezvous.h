/* A tagged message that only names its data, which the receiving adapter then fetches itself. */
#ifndef SIM_ENGINE_RENDEZVOUS_H
#define SIM_ENGINE_RENDEZVOUS_H

#include "engine/message.h"
#include "engine/receive_queue.h"

/* Returns false, having done nothing, if the adapter must leave this one to software. */
bool rendezvous_start(const struct receive *receive, const struct message *message,
		      const struct completion *arrival);
/* Drops the QP's unfinished ones. */
void rendezvous_abandon(struct qp *qp);

#endif
