/*
 * A link that any number of threads, tasks and signal handlers drive at once, through both
 * interfaces, with an account of every message. Sending and polling take no lock of their own.
 * The variant must be VIA_WR and VIA_CQ_EX.
 */
#pragma once

#include "harness/link.h"

enum {
	LANE_SLOTS = 256, /* messages in flight */
	LONGEST_BURST = 4,
};

/* How to go about one burst of posts, or one poll. */
struct manner {
	int most;      /* messages or completions, up to LONGEST_BURST */
	bool extended; /* ibv_wr_* and ibv_start_poll */
	/* If set, it runs after every verb, even inside an open batch or poll. */
	void (*between_calls)(void *argument);
	void *argument;
};

/* Owned by the case. */
struct lane *lane_new(void);

/* Posts receives and their sends. Returns how many there was room for. */
int lane_send(struct lane *lane, const struct manner *manner);
/* Polls each CQ once, and checks what comes. Returns the number of completions. */
int lane_poll(struct lane *lane, const struct manner *manner);

/* Creates a QP on one of its CQs, and destroys it. Not for a signal handler. */
void lane_churn_qp(struct lane *lane);

/* Once nobody sends: takes what is left. Every message must have arrived exactly once. */
void lane_drain(struct lane *lane);
