/* Sends Ethernet frames from a raw packet QP, with checksum offload and segmentation. */
#ifndef SIM_ENGINE_ETHERNET_H
#define SIM_ENGINE_ETHERNET_H

#include "engine/wqe.h"

#define MAX_TSO_BYTES ((size_t)256 * 1024)

/* Returns the requester's syndrome, which is 0 even if nobody received the frame. */
uint8_t ethernet_send(struct qp *qp, const struct wqe *wqe, const struct span *data);

#endif
