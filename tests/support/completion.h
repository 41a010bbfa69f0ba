/* Creates CQs and reaps struct ibv_wc from them through either of the two polling interfaces. */
#pragma once

#include <infiniband/verbs.h>

enum poll_api {
	POLL_CQ,       /* ibv_poll_cq */
	POLL_EXTENDED, /* ibv_start_poll; the CQ must have IBV_WC_STANDARD_FLAGS */
};

/* The channel may be NULL. */
struct ibv_cq *cq_create(struct ibv_context *context, enum poll_api api, int entries,
			 struct ibv_comp_channel *channel);

/* Returns how many completions it took, like ibv_poll_cq, but a polling error is fatal. */
int cq_poll(struct ibv_cq *cq, enum poll_api api, int most, struct ibv_wc *wcs);

/* Takes exactly `count` completions, waiting for them. */
void cq_wait(struct ibv_cq *cq, enum poll_api api, int count, struct ibv_wc *wcs);

/* The completion that an open extended poll is at. */
struct ibv_wc cq_read_current(struct ibv_cq_ex *cq);

/*
 * One round of a loop that waits for the adapter; *rounds starts at zero. It gives up the CPU,
 * which a model of the adapter may need, and ends the process after a minute or more.
 */
void wait_for_adapter(unsigned int *rounds);
