/*
 * Composes chains of random work requests that are valid for an endpoint, and books them in its
 * progress. Every message finds a receive that is large enough.
 */
#pragma once

#include "endpoint.h"

enum {
	LONGEST_CHAIN = 2 * MOST_DEPTH
};

/* What a wr_id holds. The sequence is spread over both halves, so that losing either shows. */
union request_id {
	uint64_t wr_id;
	struct {
		uint16_t endpoint;
		uint32_t sequence;
		uint16_t is_receive;
	} __attribute__((packed));
};

struct send_chain {
	unsigned int count;
	struct ibv_send_wr requests[LONGEST_CHAIN];
	struct ibv_sge sges[LONGEST_CHAIN][MOST_SGES];
};

struct receive_chain {
	struct ibv_recv_wr requests[LONGEST_CHAIN];
	struct ibv_sge sges[LONGEST_CHAIN][MOST_SGES];
};

/* The chain ends early, and may be empty, when the peer has no receive left. */
void compose_sends(struct send_chain *chain, struct endpoint *end, unsigned int most);
void compose_receives(struct receive_chain *chain, struct endpoint *end, unsigned int count);

/* For ibv_bind_mw, which is how a window of type 1 is bound. It picks the new key itself. */
struct ibv_mw_bind compose_bind(struct endpoint *end);
