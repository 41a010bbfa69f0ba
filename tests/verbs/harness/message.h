/*
 * One request across a link, with the receive that it needs and all that must be true afterwards:
 * each field of both completions, and each byte in and around both buffers.
 */
#pragma once

#include "harness/region.h"

enum {
	GRH_BYTES = sizeof(struct ibv_grh),
	ATOMIC_BYTES = 8,
	/* Too long to be scattered to a CQE, short enough for the smallest MTU. */
	PLAIN_LENGTH = 200,
	/* Fits the inline limit of a default link. */
	SHORT_LENGTH = 24,
};

/* The first length that a data segment cannot hold. */
#define TWO_GIB (1U << 31)

struct shape {
	enum ibv_wr_opcode opcode;
	uint32_t length;    /* an atomic ignores it */
	int pieces;	    /* by default one, or none for no bytes */
	int receive_pieces; /* by default one */
	unsigned int flags; /* IBV_SEND_*; but signalling is the default */
	bool unsignalled;
	bool exact_receive;  /* the receive has no room to spare */
	const void *payload; /* by default a pattern of the message's own */
};

/* Its requests point into it, so it cannot be copied. A test may edit them before posting. */
struct message {
	struct link *link;
	struct shape shape;
	uint32_t seed;
	struct ibv_send_wr wr;
	struct ibv_recv_wr receive_wr;
	struct region local;   /* what wr names on the requester */
	struct region remote;  /* what its remote address names */
	struct region landing; /* what receive_wr names */
};

#define SHAPE(name, ...) ((struct shape){ .opcode = IBV_WR_##name, __VA_ARGS__ })
#define PLAIN_SEND SHAPE(SEND, .length = PLAIN_LENGTH)
#define PLAIN_WRITE SHAPE(RDMA_WRITE, .length = PLAIN_LENGTH)
#define PLAIN_READ SHAPE(RDMA_READ, .length = PLAIN_LENGTH)
#define SHORT_SEND SHAPE(SEND, .length = SHORT_LENGTH)

/* Runs a statement for each opcode that moves data on the variant's QP type. */
#define FOR_EACH_OPCODE(opcode)                                                                  \
	for (enum ibv_wr_opcode opcode = 0; (opcode) <= IBV_WR_ATOMIC_FETCH_AND_ADD; (opcode)++) \
		if (opcode_suits_variant(opcode))

bool opcode_suits_variant(enum ibv_wr_opcode opcode);
bool opcode_is_atomic(enum ibv_wr_opcode opcode);
/* Whether the data goes to the responder, and so can be inline. */
bool opcode_pushes(enum ibv_wr_opcode opcode);
bool opcode_takes_receive(enum ibv_wr_opcode opcode);
/* The IBV_ACCESS_REMOTE_* flag that it needs, if any. */
unsigned int opcode_right(enum ibv_wr_opcode opcode);

void message_init(struct message *message, struct link *link, struct shape shape);
/* Owned by the case. */
struct message *message_new(struct link *link, struct shape shape);
struct message *messages_new(struct link *link, struct shape shape, int count);

uint32_t *message_rkey(struct message *message);

/* Check a completion that the caller took, and the bytes on that side. */
void message_check_sent(const struct message *message, const struct ibv_wc *wc);
void message_check_received(const struct message *message, const struct ibv_wc *wc);
/* The same for a read, a write or an atomic that is known to have run. */
void message_check_one_sided(const struct message *message);

/*
 * Sends that may meet any of the receives. Each carries its seed as its immediate, and each receive
 * has its index as its wr_id.
 */
struct message *messages_new_stamped(struct link *link, uint32_t length, int count);
/* For the message whose receive completed, whichever send it got. */
void message_check_stamped(const struct message *message, const struct ibv_wc *wc);
