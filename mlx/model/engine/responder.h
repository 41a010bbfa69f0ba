/* The responder's side of the connected transports: RC, UC and XRC. */
#ifndef SIM_ENGINE_RESPONDER_H
#define SIM_ENGINE_RESPONDER_H

#include "engine/message.h"
#include "engine/receive_queue.h"

struct outcome responder_receive(struct adapter *adapter, const struct message *message);

/* Puts the message, from byte `skip` on, into a receive that was taken for it, and completes it. */
struct outcome responder_deliver(const struct receive *receive, const struct message *message,
				 uint64_t skip, struct completion *completion);
struct outcome responder_not_ready(const struct qp *qp);

#endif
