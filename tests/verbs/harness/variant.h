/*
 * The ways in which one test can be run. The bits fall into axes. A test names the bits that it
 * wants, and runs once for each combination of one bit from every axis that it names. An axis that
 * it does not name stays at its first value.
 */
#pragma once

#include "support/completion.h"
#include "support/post.h"

#include <glib.h>
#include <stdbool.h>

enum {
	RC = 1 << 0,
	UC = 1 << 1,
	UD = 1 << 2,
	XRC = 1 << 3,
	RC_SRQ = 1 << 4,
	UD_SRQ = 1 << 5,
	RAW_PACKET = 1 << 6,
	RELIABLE = RC | XRC,
	CONNECTED = RC | UC | XRC,
	OWN_RECEIVES = RC | UC | UD,
	SHARED_RECEIVES = XRC | RC_SRQ | UD_SRQ,
	EVERY_QP_TYPE = CONNECTED | UD,
	EVERY_TRANSPORT = OWN_RECEIVES | SHARED_RECEIVES, /* but raw packet, which needs frames */

	VIA_POST_SEND = 1 << 7,
	VIA_WR = 1 << 8,
	BOTH_POSTS = VIA_POST_SEND | VIA_WR,

	VIA_POLL_CQ = 1 << 9,
	VIA_CQ_EX = 1 << 10,
	BOTH_POLLS = VIA_POLL_CQ | VIA_CQ_EX,

	CQE_64 = 1 << 11,
	CQE_128 = 1 << 12,
	BOTH_CQE_SIZES = CQE_64 | CQE_128,

	BLUEFLAME = 1 << 13,
	PLAIN_DOORBELL = 1 << 14,
	BOTH_DOORBELLS = BLUEFLAME | PLAIN_DOORBELL,

	ISA_AVX2 = 1 << 15,
	ISA_BASELINE = 1 << 16,
	EVERY_ISA = ISA_AVX2 | ISA_BASELINE,

	SEND_QUEUE = 1 << 17,
	RECEIVE_QUEUE = 1 << 18,
	COMPLETION_QUEUE = 1 << 19,
	EVERY_QUEUE = SEND_QUEUE | RECEIVE_QUEUE | COMPLETION_QUEUE,

	NEW_QUEUES = 1 << 20,
	WORN_QUEUES = 1 << 21,
	BOTH_AGES = NEW_QUEUES | WORN_QUEUES,
};

/* The combinations of `wanted`: all, or if `thinned` just enough that each bit occurs. */
GArray *variants_expand(unsigned int wanted, bool thinned);
/* Of a single bit. */
const char *variant_name(unsigned int bit);
void variant_append_name(GString *name, unsigned int variant);

/* Makes a variant the process's own. It sets environment variables, so no device may be open. */
void variant_enter(unsigned int variant);
bool variant_has(unsigned int any_of);
enum ibv_qp_type variant_qp_type(void);
enum post_api variant_post_api(void);
enum poll_api variant_poll_api(void);
