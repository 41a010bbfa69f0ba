/* The reference for a receive queue, a QP's own or shared: a list of the receives not yet polled.
 */
#pragma once

#include <glib.h>

#include "stub_kernel.h"
#include "wqe.h"

struct receive {
	uint64_t wr_id;
	uint16_t index; /* as a CQE names it */
	struct scatter_list buffers;
	bool consumed;
};

struct receiver {
	struct ibv_qp *qp; /* one of these two is set */
	struct ibv_srq *srq;
	struct ring ring;
	uint32_t capacity, most_sges;
	bool ready, out_of_order;

	GQueue receives; /* of struct receive, oldest first */
	uint16_t posted;
	uint16_t linked_slot; /* where the adapter will look for an SRQ's next receive */
};

/* Posts the chain, and checks the result, the ring and the record. */
void receiver_post(struct receiver *receiver, struct ibv_recv_wr *chain);
void receiver_check(const struct receiver *receiver);
/* Takes a receive for the adapter, passing over up to `skipped` others. Null if there is none. */
struct receive *receiver_consume(struct receiver *receiver, unsigned int skipped);
void receiver_retire(struct receiver *receiver, struct receive *receive);
/* Expects the provider to have posted the receive again, after a page fault. */
void receiver_repost(struct receiver *receiver, struct receive *receive);
void receiver_reset(struct receiver *receiver);
