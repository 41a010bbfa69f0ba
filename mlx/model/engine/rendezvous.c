/*
 * Reads a rendezvous's data and then tells the sender so, with a FIN. Both follow the answer to
 * the request, as on the wire, so they run from a timer.
 */
#include "engine/rendezvous.h"

#include "engine/requester.h"
#include "engine/tag_matching.h"

#define RETRY_INTERVAL NS_PER_MS

union headers {
	struct {
		struct ibv_tmh tag;
		struct ibv_rvh source;
	};
	uint8_t bytes[MAX_RENDEZVOUS_HEADER_BYTES];
};

struct rendezvous {
	struct receive receive;
	struct completion completion;
	union headers headers;
	size_t header_bytes;
	bool has_data;
};

static struct outcome fetch(struct rendezvous *rendezvous)
{
	const struct ibv_rvh *source = &rendezvous->headers.source;
	struct wqe read = { .header.opcode = MLX5_OPCODE_RDMA_READ,
			    .parts = PART_REMOTE,
			    .remote_address = be64toh(source->va),
			    .rkey = be32toh(source->rkey) };
	SCOPED_SPAN(target);
	struct outcome outcome =
		finished(receive_resolve(&rendezvous->receive, be32toh(source->len), &target));

	if (!outcome.syndrome)
		outcome = requester_transmit(rendezvous->receive.qp, &read, &target);
	rendezvous->has_data = outcome.verdict == VERDICT_FINISHED && !outcome.syndrome;
	if (rendezvous->has_data)
		receive_complete(&rendezvous->receive, &rendezvous->completion);
	return outcome;
}

/* The FIN carries the sender's own headers back. */
static struct outcome send_fin(struct rendezvous *rendezvous)
{
	SCOPED_SPAN(payload);

	rendezvous->headers.tag.opcode = IBV_TMH_FIN;
	span_add_bytes(&payload, &rendezvous->headers, rendezvous->header_bytes);
	return requester_transmit(rendezvous->receive.qp,
				  &(struct wqe){ .header.opcode = MLX5_OPCODE_SEND }, &payload);
}

static void carry_on(void *subject)
{
	struct qp *qp = subject;

	while (qp->state == IBV_QPS_RTS && qp->rendezvous.length) {
		struct rendezvous *first = g_queue_peek_head(&qp->rendezvous);
		bool last_step = first->has_data;
		struct outcome outcome = last_step ? send_fin(first) : fetch(first);

		if (outcome.verdict == VERDICT_NOT_READY) {
			timer_start(qp->adapter->fabric->timers, &qp->rendezvous_timer,
				    RETRY_INTERVAL);
			return;
		}
		if (outcome.verdict == VERDICT_NO_ANSWER || outcome.syndrome)
			qp_fail(qp, EVENT_QP_FATAL);
		else if (last_step)
			g_free(g_queue_pop_head(&qp->rendezvous));
	}
}

bool rendezvous_start(const struct receive *receive, const struct message *message,
		      const struct completion *arrival)
{
	struct rendezvous rendezvous = { .receive = *receive,
					 .completion = *arrival,
					 .header_bytes = message->data->length };
	struct completion match = { .opcode = MLX5_CQE_NO_PACKET, .tag = arrival->tag };
	struct qp *qp = receive->qp;
	SCOPED_SPAN(target);

	if (rendezvous.header_bytes < sizeof(struct ibv_tmh) + sizeof(struct ibv_rvh) ||
	    rendezvous.header_bytes > sizeof(rendezvous.headers) || qp->state != IBV_QPS_RTS ||
	    !span_read(message->data, 0, &rendezvous.headers, rendezvous.header_bytes) ||
	    receive_resolve(receive, be32toh(rendezvous.headers.source.len), &target))
		return false;
	match.tag.operation = TAG_CONSUMED;
	match.byte_count = rendezvous.completion.byte_count = target.length;
	receive_complete(receive, &match);

	rendezvous.completion.tag =
		(struct tag_report){ .operation = TAG_DATA_ARRIVED, .index = arrival->tag.index };
	g_queue_push_tail(&qp->rendezvous, g_memdup2(&rendezvous, sizeof(rendezvous)));
	qp->rendezvous_timer.expire = carry_on;
	qp->rendezvous_timer.subject = qp;
	timer_start(qp->adapter->fabric->timers, &qp->rendezvous_timer, 0);
	return true;
}

void rendezvous_abandon(struct qp *qp)
{
	timer_stop(&qp->rendezvous_timer);
	g_queue_clear_full(&qp->rendezvous, g_free);
}
