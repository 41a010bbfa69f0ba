/*
 * One call of a plan, with its request filled in on the stack just before. A load that spans
 * several recent stores must wait for them, which a request built long ago never shows. The stores
 * are volatile so that the compiler keeps one for each field.
 */
#pragma once

#include "post.h"

INLINE void fill_sge(volatile struct ibv_sge *sge, const struct ibv_sge *values)
{
	sge->addr = values->addr;
	sge->length = values->length;
	sge->lkey = values->lkey;
}

INLINE void post_fresh_send(const struct send_call *call, enum ibv_wr_opcode opcode)
{
	const struct ibv_send_wr *values = &call->request->wr;
	struct ibv_send_wr wr, *refused;
	volatile struct ibv_send_wr *fields = &wr;
	struct ibv_sge sge;

	fill_sge(&sge, call->request->sges);
	fields->wr_id = values->wr_id;
	fields->next = NULL;
	fields->sg_list = &sge;
	fields->num_sge = 1;
	fields->opcode = opcode;
	fields->send_flags = values->send_flags;
	if (opcode == IBV_WR_RDMA_WRITE) {
		fields->wr.rdma.remote_addr = values->wr.rdma.remote_addr;
		fields->wr.rdma.rkey = values->wr.rdma.rkey;
	}
	MUST(ibv_post_send(call->qp, &wr, &refused));
}

INLINE void post_fresh_receive(const struct receive_call *call)
{
	struct ibv_recv_wr wr, *refused;
	volatile struct ibv_recv_wr *fields = &wr;
	struct ibv_sge sge;

	fill_sge(&sge, call->wr->sg_list);
	fields->wr_id = call->wr->wr_id;
	fields->next = NULL;
	fields->sg_list = &sge;
	fields->num_sge = 1;
	MUST(ibv_post_recv(call->qp, &wr, &refused));
}
