/*
 * Two QPs that face each other, one on each adapter, with their CQs and buffers. The variant
 * decides their type and the interfaces through which they are driven.
 */
#pragma once

#include "harness/events.h"
#include "harness/objects.h"
#include "support/connect.h"

enum {
	FULL_ACCESS = IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS
};

/* Whatever is left out is created, or takes a modest default. */
struct end_spec {
	struct adapter *adapter;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_xrcd *xrcd;
};

struct link_spec {
	struct ibv_qp_cap cap;
	uint64_t send_ops;
	bool signal_all;
	size_t buffer_size;
	struct end_spec from, to;
};

struct end {
	struct adapter *adapter;
	struct ibv_pd *pd;
	struct ibv_cq *cq; /* for both sends and receives */
	struct ibv_qp *qp;
	struct ibv_srq *srq;
	struct ibv_wq *wq; /* if set, receives go here */
	struct ibv_xrcd *xrcd;
	struct ibv_ah *ah;	 /* UD: the way to the peer */
	struct ibv_qp_cap cap;	 /* as granted; for an SRQ, its own limits */
	struct ibv_qp_attr attr; /* what link_connect will use */
	struct buffer *buffer;
	size_t buffer_used;
};

struct link {
	struct end from, to;
	bool signal_all;
};

#define LINK_CREATE(...) link_create((struct link_spec){ __VA_ARGS__ })
#define LINK_OPEN(...) link_connect(LINK_CREATE(__VA_ARGS__))

/* An SRQ for an end's PD, sized by its cap; an XRC one if the end has a domain. */
void end_create_srq(struct end *end);

/* Leaves both QPs in RESET. */
struct link *link_create(struct link_spec spec);
struct link *link_connect(struct link *link);
/* Before connecting: puts in a QP that the test created, and destroys the one that was there. */
void link_replace_qp(struct link *link, struct end *end, struct ibv_qp *qp);
/* Takes both QPs through RESET back to RTS. */
void link_restart(struct link *link);
/* The same QPs with buffers of their own, as a second thread needs. */
struct link *link_share(const struct link *link);
/* The same, in the other direction. */
struct link *link_reverse(const struct link *link);

/* From now on the end's messages use another region's keys for its buffer. */
void end_use_mr(struct end *end, struct ibv_mr *mr);
/* A second registration of the end's buffer. */
struct ibv_mr *end_register(const struct end *end, unsigned int access);

/* Return the provider's verdict. */
int try_send(struct end *end, struct ibv_send_wr *chain, struct ibv_send_wr **unposted);
int try_receive(struct end *end, struct ibv_recv_wr *chain, struct ibv_recv_wr **unposted);
/* Must be accepted. */
void post_send(struct end *end, struct ibv_send_wr *chain);
void post_receive(struct end *end, struct ibv_recv_wr *chain);
/* Must be refused, from the first request on. */
void expect_send_refused(struct end *end, struct ibv_send_wr *chain, int error);
void expect_receive_refused(struct end *end, struct ibv_recv_wr *chain, int error);
