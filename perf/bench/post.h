/*
 * One call of a plan, through either posting interface. An application knows its opcode and its
 * kind of payload when it is compiled, so callers pass them as constants and the choices fold away.
 */
#pragma once

#include "lane.h"

#include "support/must.h"
#include "support/operation.h"

enum payload {
	NO_PAYLOAD,
	ONE_SGE,
	SGE_LIST,
	ONE_PIECE,
	PIECE_LIST,
};

INLINE enum payload payload_of(const struct ibv_send_wr *wr)
{
	if (wr->opcode == IBV_WR_BIND_MW || wr->opcode == IBV_WR_LOCAL_INV)
		return NO_PAYLOAD;
	if (wr->send_flags & IBV_SEND_INLINE)
		return wr->num_sge == 1 ? ONE_PIECE : PIECE_LIST;
	return wr->num_sge == 1 ? ONE_SGE : SGE_LIST;
}

INLINE void build_payload(struct ibv_qp_ex *qp, const struct send_request *request,
			  enum payload payload)
{
	switch (payload) {
	case NO_PAYLOAD:
		break;
	case ONE_SGE:
		ibv_wr_set_sge(qp, request->sges->lkey, request->sges->addr, request->sges->length);
		break;
	case SGE_LIST:
		ibv_wr_set_sge_list(qp, request->wr.num_sge, request->sges);
		break;
	case ONE_PIECE:
		ibv_wr_set_inline_data(qp, request->pieces->addr, request->pieces->length);
		break;
	case PIECE_LIST:
		ibv_wr_set_inline_data_list(qp, request->wr.num_sge, request->pieces);
		break;
	}
}

/* Calls that one loop makes. */
struct span {
	const struct send_call *first;
	const struct send_call *end;
};

/* What every request of a loop has in common. */
struct form {
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
	enum payload payload;
	bool chained;
};

INLINE void build_extended(struct ibv_qp_ex *qp, const struct send_request *request,
			   struct form form)
{
	qp->wr_id = request->wr.wr_id;
	qp->wr_flags = request->wr_flags;
	build_operation(qp, &request->wr, form.opcode);
	build_destination(qp, &request->wr, form.type);
	if (form.type == IBV_QPT_DRIVER)
		mlx5dv_wr_set_dc_addr(request->direct->builders, request->direct->ah,
				      request->direct->dct_number, DC_ACCESS_KEY);
	build_payload(qp, request, form.payload);
}

INLINE void post_extended(const struct send_call *call, struct form form)
{
	struct ibv_qp_ex *qp = call->qp_ex;
	const struct send_request *request = call->request;

	ibv_wr_start(qp);
	do {
		build_extended(qp, request, form);
		request = (const struct send_request *)request->wr.next;
	} while (form.chained && request);
	MUST(ibv_wr_complete(qp));
}

/* For a mix, where each request decides for itself. */
INLINE struct form own_form(const struct ibv_send_wr *wr)
{
	return (struct form){ IBV_QPT_RC, wr->opcode, payload_of(wr), false };
}

INLINE void post_any_extended(const struct send_call *call)
{
	post_extended(call, own_form(&call->request->wr));
}

INLINE void post_any_chain_extended(const struct send_call *call)
{
	struct ibv_qp_ex *qp = call->qp_ex;

	ibv_wr_start(qp);
	for (const struct ibv_send_wr *wr = &call->request->wr; wr; wr = wr->next)
		build_extended(qp, (const struct send_request *)wr, own_form(wr));
	MUST(ibv_wr_complete(qp));
}

INLINE void post_classic(const struct send_call *call)
{
	struct ibv_send_wr *refused;

	MUST(ibv_post_send(call->qp, &call->request->wr, &refused));
}

INLINE void post_receive(const struct receive_call *call, bool srq)
{
	struct ibv_recv_wr *refused;

	if (srq)
		MUST(ibv_post_srq_recv(call->srq, call->wr, &refused));
	else
		MUST(ibv_post_recv(call->qp, call->wr, &refused));
}
