/*
 * A link whose responder has a tag-matching SRQ, its entries and the messages that meet them. It
 * needs InfiniBand, because the QP through which a provider edits the list is addressed by LID.
 */
#pragma once

#include "harness/transfer.h"

#include <infiniband/tm_types.h>

enum {
	TAGS = 8,
	OPERATIONS = 16,
	RECEIVES = 32,
	OPERATION_ID = 0x0b,
	APPLICATION_CONTEXT = 0x1234abcd
};

#define TAG 0x0123456789abcdefULL
#define WHOLE_TAG UINT64_MAX

struct tagged {
	struct ibv_tmh header;
	union {
		uint8_t body[PLAIN_LENGTH];
		struct ibv_rvh source; /* where a rendezvous has its body */
	};
};

/* A buffer in the tag list. Its address serves as the wr_id of its completion. */
struct entry {
	struct region region;
	struct ibv_ops_wr wr;
};

struct ibv_srq_init_attr_ex matching_srq_attr(void);
struct link *open_matching_link(void);
/* Returns the flags of the operation's completion. */
unsigned int operate_on_list(struct link *link, struct ibv_ops_wr *wr, enum ibv_wc_opcode opcode,
			     enum ibv_wc_status status);
struct entry *new_entry(struct link *link, uint64_t tag, uint64_t mask);
struct entry *add_entry(struct link *link, uint64_t tag, uint64_t mask);
void remove_entry(struct link *link, const struct entry *entry, enum ibv_wc_status status);
void fill_body(void *body, uint64_t tag, uint32_t length);
struct tagged *new_header(enum ibv_tmh_op opcode, uint64_t tag);
struct message *new_tagged(struct link *link, enum ibv_tmh_op opcode, uint64_t tag,
			   uint32_t length);
/* The match and the data may be reported together or one after the other. */
void expect_filled(struct link *link, const struct entry *entry, uint64_t tag, uint32_t length);
void send_alone(struct message *message);
void expect_match(struct link *link, const struct entry *entry, uint64_t tag, uint32_t length);
/* The whole message, with its header, goes to an ordinary receive. */
void expect_no_match(struct message *message, enum ibv_wc_opcode opcode);
void expect_unexpected(struct link *link, uint64_t tag);
