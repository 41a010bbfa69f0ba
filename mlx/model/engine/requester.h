/* Executes one send WQE: checks its buffers, and hands it to the transport. */
#ifndef SIM_ENGINE_REQUESTER_H
#define SIM_ENGINE_REQUESTER_H

#include "engine/message.h"

/* Fills in the completion's byte count and any payload that is scattered to the CQE. */
struct outcome requester_execute(struct qp *qp, const struct wqe *wqe,
				 struct completion *completion);

/* Sends one message on a connected QP. */
struct outcome requester_transmit(struct qp *qp, const struct wqe *wqe, const struct span *data);

#endif
