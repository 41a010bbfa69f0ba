/*
 * Our copy of the list of tagged buffers that the adapter matches messages against. Changes reach
 * the adapter as WQEs on a QP of the SRQ's own. The list and that QP's send queue are guarded by
 * the SRQ's lock, which a poller takes inside its CQ's.
 */
#pragma once

#include "mlx/provider/send/sq.h"

#define NO_TAG UINT32_MAX

struct tag {
	uint64_t wr_id;
	struct ibv_sge buffer;
	uint32_t next_free;
	uint16_t phase;
	uint8_t holds; /* one for the match to come, and one for each signalled operation */
	bool listed;
};

/* A signalled operation. They complete in order, and their CQEs do not say which WQE they end. */
struct list_operation {
	uint32_t cursor;
	uint32_t tag;
};

struct tag_list {
	struct ibv_qp *qp;		   /* null once it is destroyed */
	struct list_operation *operations; /* a ring as long as the QP's */
	uint32_t operations_posted, operations_done;
	uint16_t unexpected_seen, unexpected_reported;
	/* An append names the entry that will follow it, so one entry always stays free. */
	uint32_t first_free, last_free, entries;
	struct tag tags[];
};

/* Returns null if out of memory. The list is one allocation. */
struct tag_list *tag_list_new(struct ibv_qp *qp, uint32_t tags);
/* ibv_post_srq_ops. */
int tag_list_post(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr);

INLINE struct list_operation *list_operation_at(const struct tag_list *list, uint32_t position)
{
	return &list->operations[position & sq_of(list->qp)->wqebb_mask];
}

INLINE void tag_drop_hold(struct tag_list *list, uint32_t index)
{
	if (--list->tags[index].holds)
		return;
	list->tags[list->last_free].next_free = index;
	list->last_free = index;
}

/* The adapter will match nothing more to the entry. */
INLINE void tag_unlist(struct tag_list *list, uint32_t index)
{
	if (!list->tags[index].listed)
		return;
	list->tags[index].listed = false;
	tag_drop_hold(list, index);
}
