/*
 * A pair of RC QPs, and the exact account of its messages. They are numbered, and no number is used
 * twice, so any that is lost, doubled or left over from before a reset breaks the sequence.
 */
#pragma once

#include "support/adapter.h"
#include "support/buffer.h"

enum {
	CHAIN = 16,
	LINK_DEPTH = 4 * CHAIN,
	SLOT_SIZE = 128,
};

struct tally {
	uint64_t delivered, errors, resets;
};

/* What the links of a lane share. */
struct link_ends {
	const struct adapter *from, *to;
	struct ibv_cq *send_cq, *receive_cq;
	struct ibv_srq *srq;
	struct buffer *inbox; /* LINK_DEPTH slots for each link; a receive's wr_id is its slot */
	struct tally tally;
};

struct link {
	struct link_ends *ends;
	struct ibv_qp *sender, *receiver;
	struct buffer *outbox;
	uint64_t first_slot;

	uint64_t posted, completed, received;
	/* The message that was made to fail, and how, or IBV_WC_SUCCESS if there is none. */
	uint64_t spoiled;
	enum ibv_wc_status failure;
};

void link_open(struct link *link, struct link_ends *ends, unsigned int number, bool uses_srq);
void link_close(struct link *link);

/* Posts a chain if there is room, or now and then causes trouble. Returns whether it did either. */
bool link_send(struct link *link);
void link_take_send(struct link *link, const struct ibv_wc *wc);
void link_take_receive(struct link *link, const struct ibv_wc *wc);
/* Restarts a link that has failed, once all is accounted for. Returns whether none is under way. */
bool link_settle(struct link *link);
