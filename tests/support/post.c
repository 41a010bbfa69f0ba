/* Translates a struct ibv_send_wr into the ibv_wr_* calls that mean the same. */
#include "support/post.h"

#include "support/must.h"

enum {
	MOST_INLINE_PIECES = 256
};

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		break;
	case IBV_WR_TSO:
		ibv_wr_send_tso(qp, wr->tso.hdr, wr->tso.hdr_sz, wr->tso.mss);
		break;
	default:
		errx(EXIT_FAILURE, "opcode %d has no ibv_wr_* builder", wr->opcode);
	}
}

static void set_destination(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	else if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
}

static void set_inline_data(struct ibv_qp_ex *qp, const struct ibv_sge *sges, int count)
{
	struct ibv_data_buf pieces[MOST_INLINE_PIECES];

	if (count > MOST_INLINE_PIECES)
		errx(EXIT_FAILURE, "%d pieces of inline data are too many to translate", count);
	for (int i = 0; i < count; i++)
		pieces[i] =
			(struct ibv_data_buf){ (void *)(uintptr_t)sges[i].addr, sges[i].length };

	if (count == 1)
		ibv_wr_set_inline_data(qp, pieces->addr, pieces->length);
	else
		ibv_wr_set_inline_data_list(qp, count, pieces);
}

static void set_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	if (wr->send_flags & IBV_SEND_INLINE)
		set_inline_data(qp, wr->sg_list, wr->num_sge);
	else if (wr->num_sge == 1)
		ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
}

void build_request(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
	build_operation(qp, wr);
	if (wr->opcode == IBV_WR_LOCAL_INV || wr->opcode == IBV_WR_BIND_MW)
		return;
	set_destination(qp, wr);
	set_data(qp, wr);
}

static int post_batch(struct ibv_qp_ex *qp, const struct ibv_send_wr *chain)
{
	ibv_wr_start(qp);
	for (const struct ibv_send_wr *wr = chain; wr; wr = wr->next)
		build_request(qp, wr);
	return ibv_wr_complete(qp);
}

int post_requests(struct ibv_qp *qp, enum post_api api, struct ibv_send_wr *chain,
		  struct ibv_send_wr **unposted)
{
	int error;

	if (api == POST_SEND)
		return ibv_post_send(qp, chain, unposted);

	error = post_batch(MUST_GET(ibv_qp_to_qp_ex(qp)), chain);
	if (error)
		*unposted = chain;
	return error;
}
