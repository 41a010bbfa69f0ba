/* What the events of tag matching mean, and what they do to our copy of the list. */
#include "mlx/provider/completion/tags.h"

#include "mlx/provider/receive/srq.h"
#include "mlx/provider/receive/tag_list.h"

/* The adapter compares counts of unexpected messages in few bits, so we must not lag further. */
#define MOST_UNREPORTED 0x3fff

static bool complete_operation(struct tag_list *list, const struct mlx5_cqe64 *cqe,
			       struct completion *restrict done)
{
	struct list_operation operation;
	const struct wqe_info *info;

	if (!list->qp || list->operations_done == list->operations_posted)
		return false;
	operation = *list_operation_at(list, list->operations_done++);
	info = sq_info_at(sq_of(list->qp), operation.cursor);
	done->wr_id = info->wr_id;
	sq_retire(sq_of(list->qp), info);
	done->opcode = cqe->app_op == TAG_APPENDED ? IBV_WC_TM_ADD : IBV_WC_TM_SYNC;
	if (cqe->app_op == TAG_REMOVED) {
		done->opcode = IBV_WC_TM_DEL;
		/* A removal fails when a message got there first. Its own CQE unlists the entry. */
		if (!(be32toh(cqe->tm_cqe.success) & MLX5_TMC_SUCCESS))
			done->status = IBV_WC_TM_ERR;
		else if (operation.tag != NO_TAG)
			tag_unlist(list, operation.tag);
	}
	if (operation.tag != NO_TAG) {
		if (be16toh(cqe->tm_cqe.hw_phase_cnt) != list->tags[operation.tag].phase)
			done->flags |= IBV_WC_TM_SYNC_REQ;
		tag_drop_hold(list, operation.tag);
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
			   struct completion *restrict done)
{
	uint32_t index = be16toh(cqe->app_info);
	const struct tag *tag;

	if (cqe->app_op >= COUNT(matches) || !matches[cqe->app_op].flags || index >= list->entries)
		return false;
	tag = &list->tags[index];
	done->wr_id = tag->wr_id;
	done->opcode = IBV_WC_TM_RECV;
	done->flags |= matches[cqe->app_op].flags;
	done->status = tag->listed ? matches[cqe->app_op].status : IBV_WC_GENERAL_ERR;
	if (tag->listed && cqe->op_own & CQE_FORMAT) {
		union segment segment;
		enum ibv_wc_status status;

		put_data_segment(&segment, tag->buffer.addr, tag->buffer.length, tag->buffer.lkey);
		status = scatter(cq, cqe, cqe_get(cqe, BYTE_COUNT), &segment, 1);
		done->status = status ?: done->status;
	}
	if (done->flags & IBV_WC_TM_DATA_VALID)
		tag_unlist(list, index);
	return true;
}

bool complete_tag_event(const struct cq *cq, struct rq *rq, const struct mlx5_cqe64 *cqe,
			struct completion *restrict done)
{
	struct tag_list *list = container_of(rq, struct srq, rq)->tags;

	if (cqe->app_op == TAG_NONE) {
		done->opcode = IBV_WC_TM_NO_TAG;
	} else if (cqe->app_op == TAG_UNEXPECTED) {
		done->opcode = IBV_WC_TM_RECV;
		if ((uint16_t)(++list->unexpected_seen - list->unexpected_reported) >
		    MOST_UNREPORTED)
			done->flags |= IBV_WC_TM_SYNC_REQ;
	} else if (cqe->app_op >= TAG_APPENDED && cqe->app_op <= TAG_SYNCED) {
		return complete_operation(list, cqe, done);
	} else {
		return complete_match(cq, list, cqe, done);
	}
	return true;
}
