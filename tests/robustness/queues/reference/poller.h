/*
 * The reference for a CQ: a list of what each unpolled CQE must come to. It also keeps what the
 * program's memory must hold once small payloads have been copied out of their CQEs.
 */
#pragma once

#include "receiver.h"
#include "sender.h"
#include "support/completion.h"

enum {
	MEMORY_SIZE = 4096,
	MOST_POLLED = 16,
};

enum outcome {
	DELIVERED,
	REPOSTED, /* a page fault, which the caller never sees */
	REJECTED, /* it names no queue, or is of no known kind */
};

struct completion {
	enum outcome outcome;
	uint32_t user_index;
	struct ibv_wc wc;
	uint8_t payload[LARGEST_CQE / 2];
	uint32_t payload_size;

	/* What it completes: one of these pairs, unless it is rejected. */
	struct sender *sender;
	struct request *request;
	struct receiver *receiver;
	struct receive *receive;
};

struct poller {
	struct ibv_cq_ex *cq;
	GQueue completions; /* of struct completion, oldest first */
	uint8_t memory[MEMORY_SIZE], expected_memory[MEMORY_SIZE];
};

bool poller_has_room(const struct poller *poller);
/* Writes the CQE to the ring, and notes what must come of it. */
void poller_expect(struct poller *poller, const uint8_t *entry,
		   const struct completion *completion);

/* Each of these calls a verb and checks all that it did. */
void poller_poll(struct poller *poller, enum poll_api api, int most);
void poller_resize(struct poller *poller, int completions);
void poller_arm(struct poller *poller);

/* Expects the completions of a QP that was reset or destroyed to be gone. */
void poller_purge(struct poller *poller, uint32_t user_index);
