/* Translates a struct ibv_send_wr into the ibv_wr_* calls that mean the same. */
#include "support/post.h"

#include "support/must.h"
#include "support/operation.h"

enum {
	MOST_INLINE_PIECES = 256
};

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
	build_operation(qp, wr, wr->opcode);
	if (wr->opcode == IBV_WR_LOCAL_INV || wr->opcode == IBV_WR_BIND_MW)
		return;
	build_destination(qp, wr, qp->qp_base.qp_type);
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
