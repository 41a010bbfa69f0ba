/* The reference for a send queue: a list of the requests that have not been polled. */
#pragma once

#include <glib.h>

#include "stub_kernel.h"
#include "wqe.h"

struct request {
	uint64_t wr_id;
	enum ibv_wr_opcode opcode;
	uint16_t index;
	struct wqe wqe;
};

struct sender {
	struct ibv_qp *qp;
	struct ring ring;
	uint8_t *registers;
	struct wqe_setting next; /* of the next WQE */
	bool ready;

	GQueue requests;       /* of struct request, oldest first */
	unsigned int executed; /* how many of them the adapter is done with */
	bool flushing;
};

/* Posts the chain, and checks the result, the ring, the record and the doorbell. */
void sender_post(struct sender *sender, enum post_api api, struct ibv_send_wr *chain);
/* Builds the chain with ibv_wr_*, aborts, and checks that nothing came of it. */
void sender_abort(struct sender *sender, const struct ibv_send_wr *chain);
/* Forgets an executed request and all before it. */
void sender_retire(struct sender *sender, const struct request *request);
void sender_reset(struct sender *sender);
