/* The datagram transports: UD, QP0 and QP1, unicast and multicast. */
#ifndef SIM_ENGINE_DATAGRAM_H
#define SIM_ENGINE_DATAGRAM_H

#include "engine/wqe.h"

/* Returns the requester's syndrome, which is 0 even if nobody received the datagram. */
uint8_t datagram_send(struct qp *qp, const struct wqe *wqe, const struct span *data);

#endif
