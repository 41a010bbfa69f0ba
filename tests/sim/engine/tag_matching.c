/*
 * Keeps the tag list and matches against it. Software may post a buffer for a message that has
 * already arrived unexpected, so a new tag stays inactive until software's count of unexpected
 * messages has caught up with the adapter's.
 */
#include "engine/tag_matching.h"

#include <string.h>

#include "engine/requester.h"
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

/* What a CQE reports. */
enum tag_event {
	TAG_CONSUMED = 0x1,
	TAG_DATA_ARRIVED = 0x2,
	TAG_UNEXPECTED = 0x3,
	TAG_ABSENT = 0x4,
	TAG_APPENDED = 0x5,
	TAG_REMOVED = 0x6,
	TAG_SYNCHRONISED = 0x7,
	TAG_CONSUMED_WITH_DATA = 0xa,
	TAG_CONSUMED_FOR_SOFTWARE = 0xb,
};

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

struct rendezvous_headers {
	struct ibv_tmh tag;
	struct ibv_rvh source;
	uint8_t private[MAX_RENDEZVOUS_HEADER_BYTES - sizeof(struct ibv_tmh) -
			sizeof(struct ibv_rvh)];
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

/* Tells the sender that its buffer is free, with its own headers. */
static void send_fin(struct qp *qp, struct rendezvous_headers *headers, size_t length)
{
	struct wqe send = { .header.opcode = MLX5_OPCODE_SEND };
	SCOPED_SPAN(payload);

	headers->tag.opcode = IBV_TMH_FIN;
	span_add_bytes(&payload, headers, length);
	requester_transmit(qp, &send, &payload);
}

/* The adapter reads the data itself if it can. If not, software gets the headers to do it with. */
static struct outcome rendezvous(const struct receive *receive, const struct message *message,
				 struct completion *completion)
{
	uint64_t header_bytes = message->data->length;
	struct rendezvous_headers headers = { 0 };
	struct wqe read = { .header.opcode = MLX5_OPCODE_RDMA_READ, .parts = PART_REMOTE };
	struct outcome outcome;
	SCOPED_SPAN(target);

	if (header_bytes < offsetof(struct rendezvous_headers, private) ||
	    header_bytes > sizeof(headers) || receive->qp->state != IBV_QPS_RTS ||
	    !span_read(message->data, 0, &headers, header_bytes) ||
	    receive_resolve(receive, be32toh(headers.source.len), &target)) {
		completion->tag.operation = TAG_CONSUMED_FOR_SOFTWARE;
		return responder_deliver(receive, message, 0, completion);
	}
	completion->tag.operation = TAG_CONSUMED;
	completion->byte_count = target.length;
	receive_complete(receive, &(struct completion){ .opcode = MLX5_CQE_NO_PACKET,
							.byte_count = target.length,
							.tag = completion->tag });

	read.remote_address = be64toh(headers.source.va);
	read.rkey = be32toh(headers.source.rkey);
	outcome = requester_transmit(receive->qp, &read, &target);
	if (outcome.verdict != VERDICT_FINISHED || outcome.syndrome) {
		qp_fail(receive->qp, EVENT_QP_FATAL);
		return finished(0);
	}
	completion->tag = (struct tag_report){ .operation = TAG_DATA_ARRIVED,
					       .index = completion->tag.index };
	receive_complete(receive, completion);
	send_fin(receive->qp, &headers, header_bytes);
	return finished(0);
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
		if (report->header.opcode == IBV_TMH_RNDV)
			return rendezvous(&receive, message, completion);
		report->operation = TAG_CONSUMED_WITH_DATA;
		return responder_deliver(&receive, message, sizeof(report->header), completion);
	}
	if (!receive_take(&receive, qp, qp->context.srq))
		return responder_not_ready(qp);
	qp->context.srq->tags->unexpected += tagged;
	*report = (struct tag_report){ .operation = tagged ? TAG_UNEXPECTED : TAG_ABSENT };
	return responder_deliver(&receive, message, 0, completion);
}
