/*
 * The queues that a row runs on. Every QP is connected to itself, so one set of queues gives both
 * ends of the traffic.
 */
#pragma once

#include "rows.h"
#include "testbed.h"

enum {
	USUAL_DEPTH = 128, /* a power of two, so that no provider rounds it up */
	DEEPEST_SEND_QUEUE = 32768,
};

struct queues {
	struct ibv_pd *pd;
	struct ibv_cq_ex *send_cq; /* in a classic row, a plain CQ: see ibv_cq_ex_to_cq */
	struct ibv_cq_ex *receive_cq;
	struct ibv_cq_ex
		*late_cq; /* out of order: has every other QP's receives, and is polled last */
	struct ibv_qp **qps;
	struct ibv_srq *srq;
	struct ibv_xrcd *xrcd;
	struct ibv_ah *ah;
	struct ibv_mw *window;
	uint32_t srq_number;
};

/* Makes queues that hold `in_flight` sends and as many receives, spread evenly over the QPs. */
struct queues *queues_create(const struct testbed *testbed, const struct row *row, int in_flight);

/* Only for RC QPs and their CQs. Rows with anything more keep their queues until the worker exits.
 */
void queues_destroy(struct queues *queues, const struct row *row);
