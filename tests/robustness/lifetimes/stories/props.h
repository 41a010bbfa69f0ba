/* What several stories need. */
#pragma once

#include <glib.h>
#include <valgrind/memcheck.h>

#include "story.h"
#include "support/completion.h"
#include "support/connect.h"

enum {
	DEPTH = 8,
	MESSAGE_SIZE = 24,
	BUFFER_SIZE = 4096,
	ALL_RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS,
};

/* Outside valgrind, this does nothing. */
#define EXPECT_DEFINED(value) VALGRIND_CHECK_VALUE_IS_DEFINED(value)
/* Under valgrind, ends the process if any of the bytes is marked as defined. */
void expect_undefined(const void *bytes, size_t size);

struct ibv_cq *new_cq(struct adapter *adapter);
struct buffer *new_buffer(struct adapter *adapter);
/* For a QP with every builder, whose two queues share the CQ. */
struct ibv_qp_init_attr_ex qp_attributes(struct ibv_pd *pd, enum ibv_qp_type type,
					 struct ibv_cq *cq);
/* Creates the QP, and connects it to itself. */
struct ibv_qp *new_looped_qp(struct adapter *adapter, struct ibv_qp_init_attr_ex attr);

/* Waits for that many successes, of which every promised field must be defined. */
void expect_completions(struct ibv_cq *cq, int count);
/* Posts a signalled request with one SGE. The first kind waits for its completion. */
void perform(struct ibv_qp *qp, struct ibv_send_wr wr, struct ibv_sge sge);
void submit(struct ibv_qp *qp, struct ibv_send_wr wr, struct ibv_sge sge);
/* Sends a looped QP a message, and leaves both completions unpolled. */
void send_to_self(struct adapter *adapter, struct ibv_qp *qp);
