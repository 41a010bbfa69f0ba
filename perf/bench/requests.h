/* The work requests of a row, built once and posted over and over, as a tuned application's are. */
#pragma once

#include "direct.h"
#include "queues.h"

enum {
	TAG = 0x7a6 /* of every tagged message */
};

struct send_request {
	struct ibv_send_wr wr;
	unsigned int wr_flags; /* send_flags, as ibv_wr_* takes them */
	struct ibv_sge sges[MAX_SGES];
	struct ibv_data_buf pieces[MAX_SGES]; /* the same list, as ibv_wr_* inlines it */
	struct direct *direct;
};

struct receive_request {
	struct ibv_recv_wr wr;
	struct ibv_sge sges[MAX_SGES];
};

struct requests {
	struct send_request sends[MAX_BATCH]; /* linked in chains of the row's length */
	struct receive_request receives[MAX_BATCH];
	struct ibv_ops_wr tags[MAX_BATCH]; /* each adds the receive of its index to the tag list */
	int send_count;
};

void requests_build(struct requests *requests, const struct testbed *testbed,
		    const struct queues *queues, const struct row *row, GRand *random);
