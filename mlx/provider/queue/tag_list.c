#include "mlx/provider/queue/tag_list.h"

#include <stdlib.h>

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/completion.h"
#include "mlx/provider/queue/request.h"
#include "mlx/provider/queue/srq.h"

/* mlx5_wqe_tm_seg's opcode and flags. */
#define TAG_OP_NOP 0x00
#define TAG_OP_APPEND 0x10
#define TAG_OP_REMOVE 0x20
#define HAS_UNEXPECTED_COUNT 0x40
#define WANTS_CQE 0x80

/* The adapter compares counts of unexpected messages in few bits, so we must not lag further. */
#define MOST_UNREPORTED 0x3fff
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
	struct qp *qp;
	struct list_operation *operations; /* a ring as long as the QP's */
	uint32_t operations_posted, operations_done;
	uint16_t unexpected_seen, unexpected_reported;
	/* An append names the entry that will follow it, so one entry always stays free. */
	uint32_t first_free, last_free, entries;
	struct tag tags[];
};

struct tag_list *tag_list_new(struct qp *qp, uint32_t tags)
{
	size_t entries = (size_t)tags + 1;
	struct tag_list *list =
		calloc(1, sizeof(*list) + entries * sizeof(struct tag) +
				  ((size_t)qp->sq.block_mask + 1) * sizeof(struct list_operation));

	if (!list)
		return NULL;
	list->qp = qp;
	list->operations = (void *)(list->tags + entries);
	list->last_free = tags;
	list->entries = entries;
	for (uint32_t i = 0; i < tags; i++)
		list->tags[i].next_free = i + 1;
	/* No verb's request may go on this queue. */
	qp->sq.opcodes = 0;
	sq_open(&qp->sq);
	return list;
}

int tag_list_close(struct tag_list *list, int (*destroy_qp)(struct ibv_qp *))
{
	int error = list->qp ? destroy_qp(&list->qp->verbs.ibv) : 0;

	if (!error)
		list->qp = NULL;
	return error;
}

static void drop_hold(struct tag_list *list, uint32_t index)
{
	if (--list->tags[index].holds)
		return;
	list->tags[list->last_free].next_free = index;
	list->last_free = index;
}

/* The adapter will match nothing more to the entry. */
static void unlist(struct tag_list *list, uint32_t index)
{
	if (!list->tags[index].listed)
		return;
	list->tags[index].listed = false;
	drop_hold(list, index);
}

static int check(const struct tag_list *list, const struct ibv_ops_wr *wr, uint32_t srq)
{
	switch (wr->opcode) {
	case IBV_WR_TAG_ADD:
		if (wr->tm.add.num_sge < 0 || wr->tm.add.num_sge > 1 ||
		    (wr->tm.add.num_sge && !wr->tm.add.sg_list))
			return note_invalid(
				"SRQ %#x: a tag's num_sge is %d; it takes at most one SGE", srq,
				wr->tm.add.num_sge);
		if (wr->tm.add.num_sge && wr->tm.add.sg_list->length > SEGMENT_MOST_BYTES)
			return note_invalid("SRQ %#x: a tag's SGE has length %u; the limit is %u",
					    srq, wr->tm.add.sg_list->length, SEGMENT_MOST_BYTES);
		return list->first_free == list->last_free ? ENOMEM : 0;
	case IBV_WR_TAG_DEL:
		if (wr->tm.handle >= list->entries)
			return note_invalid("SRQ %#x: tm.handle is %u, which no tag has", srq,
					    wr->tm.handle);
		return 0;
	case IBV_WR_TAG_SYNC:
		return 0;
	}
	return note_invalid("SRQ %#x: the list operation's opcode is %d", srq, wr->opcode);
}

static struct ibv_sge buffer_of(const struct ibv_ops_wr *wr)
{
	if (wr->tm.add.num_sge && wr->tm.add.sg_list->length)
		return *wr->tm.add.sg_list;
	return (struct ibv_sge){ .lkey = MLX5_INVALID_LKEY };
}

static void put_list_operation(const struct tag_list *list, union unit *wqe,
			       const struct ibv_ops_wr *wr)
{
	const struct sq *sq = &list->qp->sq;
	struct mlx5_wqe_tm_seg *segment = (void *)(wqe + 1);
	unsigned int units = 1 + UNITS_OF(struct mlx5_wqe_tm_seg);

	*segment = (struct mlx5_wqe_tm_seg){
		.opcode = TAG_OP_NOP,
		.flags = wr->flags & IBV_OPS_SIGNALED ? WANTS_CQE : 0,
	};
	if (wr->flags & IBV_OPS_TM_SYNC) {
		segment->flags |= HAS_UNEXPECTED_COUNT;
		segment->sw_cnt = htobe16(wr->tm.unexpected_cnt);
	}
	if (wr->opcode == IBV_WR_TAG_ADD) {
		struct ibv_sge buffer = buffer_of(wr);

		segment->opcode = TAG_OP_APPEND;
		segment->index = htobe16(list->tags[list->first_free].next_free);
		segment->append_tag = htobe64(wr->tm.add.tag);
		segment->append_mask = htobe64(wr->tm.add.mask);
		put_sge(wqe + units++, &buffer);
	} else if (wr->opcode == IBV_WR_TAG_DEL) {
		segment->opcode = TAG_OP_REMOVE;
		segment->index = htobe16(wr->tm.handle);
	}
	put_control(wqe, sq_control(sq, sq->head.cursor, SHAPE(TAG_MATCHING, units), 0, 0));
}

/* Keeps our copy in step with an operation that has been appended at `cursor`. */
static void remember(struct tag_list *list, struct ibv_ops_wr *wr, uint32_t cursor)
{
	uint32_t index = NO_TAG;

	if (wr->flags & IBV_OPS_TM_SYNC)
		list->unexpected_reported = wr->tm.unexpected_cnt;
	if (wr->opcode == IBV_WR_TAG_ADD) {
		index = wr->tm.handle = list->first_free;
		list->first_free = list->tags[index].next_free;
		list->tags[index] = (struct tag){
			.wr_id = wr->tm.add.recv_wr_id,
			.buffer = buffer_of(wr),
			.phase = list->unexpected_reported,
			.holds = 1,
			.listed = true,
		};
	} else if (wr->opcode == IBV_WR_TAG_DEL && list->tags[wr->tm.handle].holds) {
		index = wr->tm.handle;
	}

	if (wr->flags & IBV_OPS_SIGNALED) {
		list->operations[list->operations_posted++ & list->qp->sq.block_mask] =
			(struct list_operation){ cursor, index };
		if (index != NO_TAG)
			list->tags[index].holds++;
	} else if (wr->opcode == IBV_WR_TAG_DEL && index != NO_TAG) {
		unlist(list, index);
	}
}

int tag_list_post(struct ibv_srq *srq, struct ibv_ops_wr *wr, struct ibv_ops_wr **bad_wr)
{
	struct tag_list *list = srq_of(srq)->tags;
	uint32_t number = srq_of(srq)->rq.number;
	struct sq *sq;
	int error = 0;

	if (!list || !list->qp) {
		*bad_wr = wr;
		return invalid("SRQ %#x takes no list operations: its type is not IBV_SRQT_TM",
			       number);
	}
	sq = &list->qp->sq;
	lock_acquire(&srq_of(srq)->rq.lock, FOR_THIS_CALL);
	for (sq->batch.start = sq->head; wr; wr = wr->next) {
		union unit wqe[UNITS_PER_BLOCK] = { 0 };
		uint32_t cursor = sq->head.cursor;

		error = check(list, wr, number);
		if (!error) {
			put_list_operation(list, wqe, wr);
			error = sq_append(sq, wqe, wr->wr_id);
		}
		if (error) {
			*bad_wr = wr;
			break;
		}
		remember(list, wr, cursor);
		sq->batch.last = sq_wqe_at(sq, cursor);
	}
	sq_publish(sq);
	lock_release(&srq_of(srq)->rq.lock);
	return after_telling_why(error);
}

static bool complete_operation(struct tag_list *list, const struct mlx5_cqe64 *cqe,
			       struct ibv_wc *wc)
{
	struct list_operation operation;

	if (!list->qp || list->operations_done == list->operations_posted)
		return false;
	operation = list->operations[list->operations_done++ & list->qp->sq.block_mask];
	sq_retire(&list->qp->sq, operation.cursor & list->qp->sq.block_mask, &wc->wr_id);
	wc->opcode = cqe->app_op == TAG_APPENDED ? IBV_WC_TM_ADD : IBV_WC_TM_SYNC;
	if (cqe->app_op == TAG_REMOVED) {
		wc->opcode = IBV_WC_TM_DEL;
		/* A removal fails when a message got there first. Its own CQE unlists the entry. */
		if (!(be32toh(cqe->tm_cqe.success) & MLX5_TMC_SUCCESS))
			wc->status = IBV_WC_TM_ERR;
		else if (operation.tag != NO_TAG)
			unlist(list, operation.tag);
	}
	if (operation.tag != NO_TAG) {
		if (be16toh(cqe->tm_cqe.hw_phase_cnt) != list->tags[operation.tag].phase)
			wc->wc_flags |= IBV_WC_TM_SYNC_REQ;
		drop_hold(list, operation.tag);
	}
	return true;
}

/* A long message completes twice: when it matches, and when its data has arrived. */
static const struct {
	unsigned int flags;
	enum ibv_wc_status status;
} matches[] = {
	[TAG_CONSUMED] = { IBV_WC_TM_MATCH, IBV_WC_SUCCESS },
	[TAG_EXPECTED] = { IBV_WC_TM_DATA_VALID, IBV_WC_SUCCESS },
	[TAG_CONSUMED_MESSAGE] = { IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID, IBV_WC_SUCCESS },
	[TAG_CONSUMED_RENDEZVOUS] = { IBV_WC_TM_MATCH, IBV_WC_TM_RNDV_INCOMPLETE },
	[TAG_CONSUMED_MESSAGE_RENDEZVOUS] = { IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID,
					      IBV_WC_TM_RNDV_INCOMPLETE },
	[TAG_CANCELLED] = { IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID, IBV_WC_TM_RNDV_INCOMPLETE },
};

static bool complete_match(const struct cq *cq, struct tag_list *list, const struct mlx5_cqe64 *cqe,
			   struct ibv_wc *wc)
{
	uint32_t index = be16toh(cqe->app_info);
	const struct tag *tag;

	if (cqe->app_op >= COUNT(matches) || !matches[cqe->app_op].flags || index >= list->entries)
		return false;
	tag = &list->tags[index];
	wc->wr_id = tag->wr_id;
	wc->opcode = IBV_WC_TM_RECV;
	wc->wc_flags |= matches[cqe->app_op].flags;
	wc->status = tag->listed ? matches[cqe->app_op].status : IBV_WC_GENERAL_ERR;
	if (tag->listed && cqe->op_own & MLX5_INLINE_SCATTER_64) {
		union unit segment;
		enum ibv_wc_status status;

		put_sge(&segment, &tag->buffer);
		status = scatter(cq, cqe, cqe_byte_count(cqe), &segment, 1);
		wc->status = status ?: wc->status;
	}
	if (wc->wc_flags & IBV_WC_TM_DATA_VALID)
		unlist(list, index);
	return true;
}

bool tag_list_complete(const struct cq *cq, struct rq *rq, const struct mlx5_cqe64 *cqe,
		       struct ibv_wc *wc)
{
	struct tag_list *list = container_of(rq, struct srq, rq)->tags;
	bool known = true;

	lock_seize(&rq->lock); /* a purge comes here too */
	if (cqe->app_op == TAG_NONE) {
		wc->opcode = IBV_WC_TM_NO_TAG;
	} else if (cqe->app_op == TAG_UNEXPECTED) {
		wc->opcode = IBV_WC_TM_RECV;
		if ((uint16_t)(++list->unexpected_seen - list->unexpected_reported) >
		    MOST_UNREPORTED)
			wc->wc_flags |= IBV_WC_TM_SYNC_REQ;
	} else if (cqe->app_op >= TAG_APPENDED && cqe->app_op <= TAG_SYNCED) {
		known = complete_operation(list, cqe, wc);
	} else {
		known = complete_match(cq, list, cqe, wc);
	}
	lock_release(&rq->lock);
	return known;
}
