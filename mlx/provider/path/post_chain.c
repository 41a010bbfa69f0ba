/*
 * ibv_post_send of a chain. Requests with one range each run in a
 * loop that calls nothing. From the first that is different a loop for any request takes over, and
 * hands what it declines to the careful path.
 */
#include "mlx/provider/path/append.h"
#include "mlx/provider/path/sender.h"
#include "mlx/provider/queue/publish.h"

/* Gives `wr` a list without empty SGEs, in `kept`. Returns false if it had none. */
INLINE bool drop_empty_sges(const struct sq *sq, struct ibv_send_wr *wr, struct ibv_sge *kept)
{
	int given = wr->num_sge;

	if (!wr->sg_list || (size_t)given > sq->quick_sges ||
	    (has_inline(wr) && wr->opcode == IBV_WR_RDMA_READ))
		return false;
	wr->num_sge = 0;
	for (int i = 0; i < given; i++) {
		kept[wr->num_sge] = wr->sg_list[i];
		wr->num_sge += wr->sg_list[i].length != 0;
	}
	wr->sg_list = kept;
	return wr->num_sge < given;
}

static OUT_OF_LINE bool append_without_empty_sges(struct sq *sq, const struct ibv_send_wr *wr)
{
	struct ibv_sge kept[WQE_MOST_UNITS];
	struct ibv_send_wr copy = *wr;
	unsigned int opcode = wr->opcode;

	return is_plain_opcode(sq, opcode) && drop_empty_sges(sq, &copy, kept) &&
	       append_any_payload(sq, &copy, opcode).wqe;
}

/* For what the loop has no code of its own for. Returns an errno value. */
static OUT_OF_LINE int append_unusual(struct sq *sq, const struct ibv_send_wr *wr)
{
	if (append_other(sq, wr, wr->opcode).wqe || append_without_empty_sges(sq, wr))
		return 0;
	return request_append(sq, wr);
}

/* Posts the rest of a chain that sq->batch began. */
static OUT_OF_LINE int post_rest(struct sq *sq, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	int error = 0;

	for (; wr; wr = wr->next) {
		unsigned int opcode = wr->opcode;
		struct site site =
			is_plain_opcode(sq, opcode) ? append_any_payload(sq, wr, opcode) : NO_SITE;

		if (unlikely(!site.wqe)) {
			uint32_t start = sq->head.cursor;

			error = lacks_only_room(sq, wr, site.blocks)
					? sq_refuse_full(sq, site.blocks)
					: append_unusual(sq, wr);
			if (error) {
				*bad_wr = wr;
				break;
			}
			site.wqe = sq_wqe_at(sq, start);
		}
		sq->batch.last = site.wqe;
		if (has_inline(wr))
			sq->batch.end_of_inline = sq->head.cursor;
	}
	return sq_end_post(sq, error);
}

int WITH_SENDER(post_any)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct sq *sq = sq_of(qp);

	sq->batch.start = sq->head;
	return post_rest(sq, wr, bad_wr);
}

/* Two or more requests, for as long as each has one range in the given form. */
INLINE int post_run(struct sq *sq, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
		    enum payload_form form)
{
	uint32_t cursor = sq->head.cursor;

	sq->batch.start = sq->head;
	while (is_plain_opcode(sq, wr->opcode) && has_one_range(wr, form == INLINE_BYTES)) {
		struct site site =
			append_transfer(sq, cursor, wr, wr->opcode, range_of(form, wr->sg_list));

		if (unlikely(!site.wqe))
			break;
		wr = wr->next;
		sq->batch.last = site.wqe;
		if (!wr) {
			if (unlikely(sq->doorbell->shared))
				return sq_end_post(sq, 0);
			ring_for_several(sq, site.end, site.wqe);
			lock_release(&sq->lock);
			return 0;
		}
		cursor = site.end;
	}
	if (form == INLINE_BYTES)
		sq->batch.end_of_inline = sq->head.cursor;
	return post_rest(sq, wr, bad_wr);
}

int WITH_SENDER(post_run_of_pointers)(struct ibv_qp *qp, struct ibv_send_wr *wr,
				      struct ibv_send_wr **bad_wr)
{
	return post_run(sq_of(qp), wr, bad_wr, ONE_SGE);
}

int WITH_SENDER(post_run_of_bytes)(struct ibv_qp *qp, struct ibv_send_wr *wr,
				   struct ibv_send_wr **bad_wr)
{
	return post_run(sq_of(qp), wr, bad_wr, INLINE_BYTES);
}
