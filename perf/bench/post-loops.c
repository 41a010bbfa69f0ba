/* The timed loops that post. */
#include "builder-loops.h"
#include "fresh.h"
#include "loops.h"
#include "post.h"

static void post_span_classic(struct span span)
{
	for (const struct send_call *call = span.first; call < span.end; call++)
		post_classic(call);
}

INLINE void post_span_fresh(struct span span, enum ibv_wr_opcode opcode)
{
	for (const struct send_call *call = span.first; call < span.end; call++)
		post_fresh_send(call, opcode);
}

static void post_span_mixed(struct span span)
{
	for (const struct send_call *call = span.first; call < span.end; call++)
		post_any_extended(call);
}

INLINE void post_span_extended(struct span span, struct form form)
{
	for (const struct send_call *call = span.first; call < span.end; call++)
		post_extended(call, form);
}

static void post_span_mixed_chains(struct span span)
{
	for (const struct send_call *call = span.first; call < span.end; call++)
		post_any_chain_extended(call);
}

/*
 * Each function below turns one more field of the form into a constant, so that the compiler makes
 * a loop for every form and none of them tests the form as it runs.
 */
#define FIX(field, value, next)     \
	case value:                 \
		form.field = value; \
		next(span, form);   \
		break

INLINE void fix_chaining(struct span span, struct form form)
{
	switch ((int)form.chained) {
		FIX(chained, false, post_span_extended);
		FIX(chained, true, post_span_extended);
	}
}

INLINE void fix_payload(struct span span, struct form form)
{
	switch (form.payload) {
		FIX(payload, ONE_SGE, fix_chaining);
		FIX(payload, SGE_LIST, fix_chaining);
		FIX(payload, ONE_PIECE, fix_chaining);
		FIX(payload, PIECE_LIST, fix_chaining);
	default:
		g_assert_not_reached();
	}
}

INLINE void fix_type(struct span span, struct form form)
{
	switch (form.type) {
		FIX(type, IBV_QPT_UD, fix_payload);
		FIX(type, IBV_QPT_XRC_SEND, fix_payload);
		FIX(type, IBV_QPT_DRIVER, fix_payload);
	default: /* the others name no destination */
		form.type = IBV_QPT_RC;
		fix_payload(span, form);
	}
}

static void fix_opcode(struct span span, struct form form)
{
	switch (form.opcode) {
		FIX(opcode, IBV_WR_RDMA_WRITE, fix_type);
		FIX(opcode, IBV_WR_RDMA_WRITE_WITH_IMM, fix_type);
		FIX(opcode, IBV_WR_SEND, fix_type);
		FIX(opcode, IBV_WR_SEND_WITH_IMM, fix_type);
		FIX(opcode, IBV_WR_RDMA_READ, fix_type);
		FIX(opcode, IBV_WR_ATOMIC_CMP_AND_SWP, fix_type);
		FIX(opcode, IBV_WR_ATOMIC_FETCH_AND_ADD, fix_type);
		FIX(opcode, IBV_WR_TSO, fix_type);
	default:
		g_assert_not_reached();
	}
}

static void post_span(const struct lane *lane, struct span span)
{
	const struct row *row = lane->row;
	const struct ibv_send_wr *wr = &lane->requests.sends[0].wr;

	if (row->fresh && wr->opcode == IBV_WR_RDMA_WRITE)
		post_span_fresh(span, IBV_WR_RDMA_WRITE);
	else if (row->fresh && wr->opcode == IBV_WR_SEND)
		post_span_fresh(span, IBV_WR_SEND);
	else if (row->builder && row->builder != UNUSED_RAW_WQE)
		post_span_with_builder(span, row->builder);
	else if (!row_posts_extended(row))
		post_span_classic(span);
	else if (row->mix != ONE_OPCODE && wr->next)
		post_span_mixed_chains(span);
	else if (row->mix != ONE_OPCODE)
		post_span_mixed(span);
	else
		fix_opcode(span,
			   (struct form){ row->qp_type, wr->opcode, payload_of(wr), wr->next });
}

int post_sends(struct lane *lane, int count)
{
	int chain = row_send_chain(lane->row);
	int calls = MIN(count / chain, lane->end_of_sends - lane->next_send);
	struct span span = { lane->next_send, lane->next_send + calls };

	lane->next_send += calls;
	post_span(lane, span);
	return calls * chain;
}

int post_to_full(struct lane *lane, int count)
{
	const struct send_call call = lane->sends[0];
	struct ibv_send_wr *refused;
	int left = count;

	while (left && ibv_post_send(call.qp, &call.request->wr, &refused) == ENOMEM)
		left--;
	return count - left;
}

INLINE void post_receive_span(const struct receive_call *call, const struct receive_call *end,
			      bool srq)
{
	for (; call < end; call++)
		post_receive(call, srq);
}

static void post_fresh_receive_span(const struct receive_call *call, const struct receive_call *end)
{
	for (; call < end; call++)
		post_fresh_receive(call);
}

static void post_tag_span(const struct receive_call *call, const struct receive_call *end)
{
	struct ibv_ops_wr *refused;

	for (; call < end; call++)
		MUST(ibv_post_srq_ops(call->srq, call->tag, &refused));
}

int post_receives(struct lane *lane, int count)
{
	int chain = row_receive_chain(lane->row);
	int calls = MIN(count / chain, lane->end_of_receives - lane->next_receive);
	const struct receive_call *first = lane->next_receive;

	lane->next_receive += calls;
	if (row_has_tags(lane->row)) {
		post_tag_span(first, first + calls);
		lane->unconfirmed_tags += calls * chain;
	} else if (lane->queues->srq) {
		post_receive_span(first, first + calls, true);
	} else if (lane->row->fresh) {
		post_fresh_receive_span(first, first + calls);
	} else {
		post_receive_span(first, first + calls, false);
	}
	return calls * chain;
}
