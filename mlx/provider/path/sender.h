/* What the files of one copy of the send path call in each other. The build defines SENDER. */
#pragma once

#include "mlx/provider/path/path.h"
#include "mlx/provider/queue/qp.h"

#define WITH_SENDER(name) WITH_ISA(JOINED(name, SENDER))

/* These take over the caller's hold on the queue's lock. The runs are for chains. */
post_send_function WITH_SENDER(post_any), WITH_SENDER(post_run_of_pointers),
	WITH_SENDER(post_run_of_bytes);

void WITH_SENDER(offer_builders)(struct ibv_qp_ex *qp);
void WITH_SENDER(offer_setters)(struct ibv_qp_ex *qp);
