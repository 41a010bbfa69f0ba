/* The work requests of a row, built once and posted over and over, as a tuned application's are. */
#pragma once

#include "queues.h"

struct send_request {
	struct ibv_send_wr wr;
	unsigned int wr_flags; /* send_flags, as ibv_wr_* takes them */
	struct ibv_sge sges[MAX_SGES];
	struct ibv_data_buf pieces[MAX_SGES]; /* the same list, as ibv_wr_* inlines it */
};

struct receive_request {
	struct ibv_recv_wr wr;
	struct ibv_sge sges[MAX_SGES];
};

struct requests {
	struct send_request sends[MAX_BATCH]; /* linked in chains of the row's length */
	struct receive_request receives[MAX_BATCH];
	int send_count;
};

void requests_build(struct requests *requests, const struct testbed *testbed,
		    const struct queues *queues, const struct row *row, GRand *random);
