/* One end of a link: its queues, of random sizes, and a count of the work that is in them. */
#pragma once

#include "host.h"

enum {
	MOST_SGES = 16,
	MOST_INLINE = 256,
	/* What a caller may ask of a queue; it can get up to twice as much. */
	MOST_DEPTH = 60,
};

enum receiver {
	RECEIVER_QP,
	RECEIVER_SRQ,
	RECEIVER_XRC_SRQ,
	RECEIVER_WQ,
};

struct transport {
	const char *name;
	enum ibv_qp_type type;
	enum receiver receiver;
	bool uses_windows, in_thread_domain;
};

/* Memory that the peer may reach. */
struct region {
	uint64_t address;
	uint32_t length;
	uint32_t rkey;
};

struct endpoint {
	/* Chosen before endpoint_create() */
	unsigned int id;
	const struct transport *transport;
	struct host *host;
	struct endpoint *peer;
	struct ibv_cq *send_cq, *recv_cq;
	unsigned int most_depth;

	struct ibv_td *thread_domain;
	struct ibv_pd *parent_domain;
	struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	bool signals_all;
	bool has_builders;
	struct ibv_qp *receiving_qp; /* `qp` itself, but for XRC and behind a WQ */
	struct ibv_srq *srq;
	struct ibv_xrcd *xrcd;
	uint32_t srq_number;
	struct ibv_wq *wq;
	struct ibv_rwq_ind_table *wq_table;

	/* These last as long as a connection. */
	struct ibv_ah *ah;
	struct ibv_flow *flow;
	struct ibv_mw *window;
	struct progress {
		uint32_t sends_posted, sends_reaped, unsignalled_run;
		uint32_t receives_posted, receives_claimed, receives_reaped;
		struct region window; /* empty while it is not bound */
	} progress;
};

const struct transport *transport_named(const char *name);

void endpoint_create(struct endpoint *end);
void endpoint_destroy(struct endpoint *end);

/* These two take both ends of a link between RESET and RTS. */
void link_connect(struct endpoint *end);
void link_disconnect(struct endpoint *end);

static inline uint32_t send_room(const struct endpoint *end)
{
	return end->cap.max_send_wr - (end->progress.sends_posted - end->progress.sends_reaped);
}

static inline uint32_t receive_room(const struct endpoint *end)
{
	return end->cap.max_recv_wr -
	       (end->progress.receives_posted - end->progress.receives_reaped);
}
