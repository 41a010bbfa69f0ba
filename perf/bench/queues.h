/*
 * The queues that a row runs on. Every QP is connected to itself, so one set of queues gives both
 * ends of the traffic.
 */
#pragma once

#include "cq.h"

enum {
	USUAL_DEPTH = 128, /* a power of two, so that no provider rounds it up */
	DEEPEST_SEND_QUEUE = 32768,
};

enum cq_kind {
	SEND_CQ, /* a row with one CQ has only the next */
	RECEIVE_CQ,
	LATE_CQ, /* out of order: has every other QP's receives, and is polled last */
	CQ_KINDS,
};

struct queues {
	struct ibv_pd *pd;
	struct cq *cqs[CQ_KINDS]; /* NULL where the row has none of that kind */
	struct ibv_qp **qps;
	struct ibv_srq *srq;
	struct ibv_xrcd *xrcd;
	struct ibv_ah *ah;
	struct ibv_mw *window;
	struct direct *direct;
	uint32_t srq_number;
};

/* Makes queues that hold `in_flight` sends and as many receives, spread evenly over the QPs. */
struct queues *queues_create(const struct testbed *testbed, const struct row *row, int in_flight);

enum cq_kind queues_send_cq(const struct queues *queues);
enum cq_kind queues_receive_cq(const struct queues *queues, int qp_index);

/* Only for RC QPs and their CQs. Rows with anything more keep their queues until the worker exits.
 */
void queues_destroy(struct queues *queues, const struct row *row);
