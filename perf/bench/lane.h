/*
 * A lane is one thread's share of a row. Before each burst it draws up a plan, the list of calls
 * that it will make, so that the timed loops choose nothing. It also knows which completions the
 * plan must bring. Its random choices are seeded, so every provider gets the same plans.
 */
#pragma once

#include "requests.h"

struct send_call {
	union {
		struct ibv_qp *qp;
		struct ibv_qp_ex *qp_ex;
	};
	struct send_request *request;
};

struct receive_call {
	union {
		struct ibv_qp *qp;
		struct ibv_srq *srq;
	};
	union {
		struct ibv_recv_wr *wr;
		struct ibv_ops_wr *tag;
	};
};

struct tally {
	uint64_t completions;
	uint64_t sum_of_ids;
	uint64_t bytes_received;
};

struct lane {
	const struct row *row;
	const struct testbed *testbed;
	struct queues *queues;
	struct send_call *sends, *next_send, *end_of_sends;
	struct receive_call *receives, *next_receive, *end_of_receives;
	struct tally due;	/* from one pass through the plan */
	struct tally seen;	/* since the plan was drawn up */
	int cqes_due[CQ_KINDS]; /* from one pass, on each of the queues' CQs */
	int unconfirmed_tags;
	struct requests requests;
	GRand *random;
	int *qp_order;
	int next_in_order;
	int planned_requests; /* may be lowered between plans */
};

/* Each of the lane's plans will send `requests` requests, in whole chains. */
struct lane *lane_create(const struct testbed *testbed, struct queues *queues,
			 const struct row *row, int requests);
void lane_destroy(struct lane *lane);
void lane_plan(struct lane *lane);

/* Begins another pass through the plan. */
void lane_rewind(struct lane *lane);

/* Makes the next plan's choice of requests independent of how many plans came before. */
void lane_reseed(struct lane *lane);
