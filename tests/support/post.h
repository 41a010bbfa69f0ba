/* Posts a chain of struct ibv_send_wr through either of the two posting interfaces. */
#pragma once

#include <infiniband/verbs.h>

enum post_api {
	POST_SEND, /* ibv_post_send */
	POST_WR,   /* ibv_wr_*; the QP must have been created with send_ops_flags */
};

/*
 * Returns zero or an errno value. After an error *unposted is the first request that was not
 * posted, which for ibv_wr_* is the head of the chain.
 */
int post_requests(struct ibv_qp *qp, enum post_api api, struct ibv_send_wr *chain,
		  struct ibv_send_wr **unposted);

/* Adds one request to the batch that ibv_wr_start opened. */
void build_request(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr);
