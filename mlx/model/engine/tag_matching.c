/*
 * Keeps the tag list and matches against it. Software may post a buffer for a message that has
 * already arrived unexpected, so a new tag stays inactive until software's count of unexpected
 * messages has caught up with the adapter's.
 */
#include "engine/tag_matching.h"

#include "engine/rendezvous.h"
#include "engine/responder.h"
#include "engine/trace.h"

enum list_operation {
	LIST_NOP,
	LIST_APPEND,
	LIST_REMOVE,
};

#define LIST_OPERATION_SHIFT 4
#define FLAG_HAS_COUNT (1 << 6)
#define FLAG_WANTS_CQE (1 << 7)

struct tag {
	uint16_t index;
	uint64_t value, mask;
	bool active;
	unsigned int segment_count;
	struct data_segment buffer;
};

struct tag_list {
	GArray *tags;
	uint16_t next_index; /* an append names not its own entry, but the next one's */
	uint16_t unexpected, acknowledged;
};

struct tag_list *tag_list_create(void)
{
	struct tag_list *list = g_new0(struct tag_list, 1);

	list->tags = g_array_new(false, false, sizeof(struct tag));
	return list;
}

void tag_list_destroy(struct tag_list *list)
{
	g_array_unref(list->tags);
	g_free(list);
}

static struct tag *tag_at(const struct tag_list *list, unsigned int position)
{
	return &g_array_index(list->tags, struct tag, position);
}

static bool append(struct srq *srq, const struct wqe *wqe)
{
	struct tag_list *list = srq->tags;
	struct tag tag = {
		.index = list->next_index,
		.value = be64toh(wqe->tag->append_tag),
		.mask = be64toh(wqe->tag->append_mask),
	};

	if (list->tags->len >= srq->context.tag_capacity || wqe->segment_count != 1 ||
	    wqe->segments[0].inline_bytes)
		return false;
	tag.buffer = wqe->segments[0];
	tag.segment_count = tag.buffer.key != MLX5_INVALID_LKEY;
	g_array_append_val(list->tags, tag);
	list->next_index = be16toh(wqe->tag->index);
	return true;
}

static bool remove_tag(struct tag_list *list, uint16_t index)
{
	for (unsigned int i = 0; i < list->tags->len; i++) {
		if (tag_at(list, i)->index == index) {
			g_array_remove_index(list->tags, i);
			return true;
		}
	}
	return false;
}

static void synchronise(struct tag_list *list, const struct mlx5_wqe_tm_seg *segment)
{
	if (segment->flags & FLAG_HAS_COUNT)
		list->acknowledged = be16toh(segment->sw_cnt);
	for (unsigned int i = 0; list->acknowledged == list->unexpected && i < list->tags->len; i++)
		tag_at(list, i)->active = true;
}

uint8_t tag_operation_execute(struct qp *qp, const struct wqe *wqe)
{
	struct srq *srq = qp->context.srq;
	unsigned int operation = wqe->tag->opcode >> LIST_OPERATION_SHIFT;
	struct tag_report report = { .operation = TAG_SYNCHRONISED,
				     .of_list = true,
				     .succeeded = true };

	if (!srq || !srq->tags || operation > LIST_REMOVE)
		return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
	if (operation == LIST_APPEND) {
		report.operation = TAG_APPENDED;
		if (!append(srq, wqe))
			return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
	} else if (operation == LIST_REMOVE) {
		report.operation = TAG_REMOVED;
		report.succeeded = remove_tag(srq->tags, be16toh(wqe->tag->index));
	}
	synchronise(srq->tags, wqe->tag);
	report.unexpected = srq->tags->unexpected;
	if (wqe->tag->flags & FLAG_WANTS_CQE)
		receive_complete(
			&(struct receive){ .qp = qp, .srq = srq, .index = wqe->header.index },
			&(struct completion){ .opcode = MLX5_CQE_NO_PACKET, .tag = report });
	return 0;
}

void tag_operation_trace(GString *line, const struct wqe *wqe)
{
	const struct mlx5_wqe_tm_seg *segment = wqe->tag;
	unsigned int operation = segment->opcode >> LIST_OPERATION_SHIFT;

	trace_number(line, "tag_operation", operation);
	trace_hex(line, "tag_flags", segment->flags);
	if (segment->flags & FLAG_HAS_COUNT)
		trace_number(line, "unexpected", be16toh(segment->sw_cnt));
	if (operation != LIST_NOP)
		trace_number(line, "tag_index", be16toh(segment->index));
	if (operation == LIST_APPEND) {
		trace_hex(line, "tag", be64toh(segment->append_tag));
		trace_hex(line, "tag_mask", be64toh(segment->append_mask));
	}
}

/* Takes the first active tag that matches, as if it were a receive WQE. */
static bool take_match(struct receive *receive, struct qp *qp, struct tag_report *report)
{
	struct tag_list *list = qp->context.srq->tags;

	for (unsigned int i = 0; i < list->tags->len; i++) {
		const struct tag *tag = tag_at(list, i);

		if (tag->active && !((be64toh(report->header.tag) ^ tag->value) & tag->mask)) {
			*receive = (struct receive){ .qp = qp,
						     .srq = qp->context.srq,
						     .segment_count = tag->segment_count,
						     .segments = { tag->buffer } };
			report->index = tag->index;
			g_array_remove_index(list->tags, i);
			return true;
		}
	}
	return false;
}

struct outcome tag_matching_receive(struct qp *qp, const struct message *message,
				    struct completion *completion)
{
	struct tag_report *report = &completion->tag;
	struct receive receive;
	bool tagged =
		span_read(message->data, 0, &report->header, sizeof(report->header)) &&
		(report->header.opcode == IBV_TMH_EAGER || report->header.opcode == IBV_TMH_RNDV);

	completion->origin = (struct origin){ 0 };
	if (tagged && take_match(&receive, qp, report)) {
		bool eager = report->header.opcode == IBV_TMH_EAGER;

		if (!eager && rendezvous_start(&receive, message, completion))
			return finished(0);
		report->operation = eager ? TAG_CONSUMED_WITH_DATA : TAG_CONSUMED_FOR_SOFTWARE;
		return responder_deliver(&receive, message, eager ? sizeof(report->header) : 0,
					 completion);
	}
	if (!receive_take(&receive, qp, qp->context.srq))
		return responder_not_ready(qp);
	qp->context.srq->tags->unexpected += tagged;
	*report = (struct tag_report){ .operation = tagged ? TAG_UNEXPECTED : TAG_ABSENT };
	return responder_deliver(&receive, message, 0, completion);
}
