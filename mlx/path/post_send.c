/*
 * ibv_post_send. A request posted alone, by the queue's usual thread, runs in a function for its
 * shape, which calls no other and so saves few registers or none. Everything else runs in the loop
 * for chains, which hands what it declines to the careful path.
 */
#include <errno.h>

#include "mlx/path/append.h"
#include "mlx/path/path.h"
#include "mlx/queue/qp.h"
#include "mlx/queue/ring.h"

/* Each of these is a post_send_function that runs in a section, and ends it. */
#define STEP(name)                                                             \
	static OUT_OF_LINE int name(struct ibv_qp *qp, struct ibv_send_wr *wr, \
				    struct ibv_send_wr **bad_wr)

INLINE bool has_inline(const struct ibv_send_wr *wr)
{
	return wr->send_flags & IBV_SEND_INLINE && wr->num_sge;
}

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

/* Whether a request that got no site, and would take `blocks`, has nothing else against it. */
INLINE bool lacks_only_room(const struct sq *sq, const struct ibv_send_wr *wr, unsigned int blocks)
{
	if (!blocks || !sq_overflow(sq, cursor_after(sq->head.cursor, blocks)) || !sq->ready)
		return false;
	/* A list is checked only as it is written. */
	for (int i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length > SEGMENT_MOST_BYTES)
			return false;
	return true;
}

/* For what the loop has no code of its own for. Returns an errno value. */
static OUT_OF_LINE int append_unusual(struct sq *sq, const struct ibv_send_wr *wr)
{
	if (append_other(sq, wr, wr->opcode).wqe || append_without_empty_sges(sq, wr))
		return 0;
	return request_append(sq, wr);
}

/* Posts the rest of a chain whose start is in sq->batch. Takes over the caller's hold on the lock.
 */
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
	sq_publish(sq);
	lock_release(&sq->lock);
	return error;
}

static OUT_OF_LINE int post_as_stranger(struct ibv_qp *qp, struct ibv_send_wr *wr,
					struct ibv_send_wr **bad_wr)
{
	struct sq *sq = sq_of(qp);

	lock_acquire(&sq->lock);
	sq->batch.start = sq->head;
	return post_rest(sq, wr, bad_wr);
}

STEP(post_any)
{
	struct sq *sq = sq_of(qp);

	lock_keep(&sq->lock, this_thread);
	sq->batch.start = sq->head;
	return post_rest(sq, wr, bad_wr);
}

/* Programs retry on a full queue, and may be refused far more often than not. */
static OUT_OF_LINE int post_without_site(struct ibv_qp *qp, struct ibv_send_wr *wr,
					 struct ibv_send_wr **bad_wr, unsigned int blocks)
{
	struct sq *sq = sq_of(qp);

	if (!sq_refused_already(sq, blocks) || !lacks_only_room(sq, wr, blocks))
		return post_any(qp, wr, bad_wr);
	*bad_wr = wr;
	lock_leave(this_thread);
	return ENOMEM;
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
		if (!wr) {
			ring_for_several(sq, site.end, site.wqe);
			lock_leave(this_thread);
			return 0;
		}
		sq->batch.last = site.wqe;
		cursor = site.end;
	}
	if (form == INLINE_BYTES)
		sq->batch.end_of_inline = sq->head.cursor;
	lock_keep(&sq->lock, this_thread);
	return post_rest(sq, wr, bad_wr);
}

STEP(post_run_of_pointers)
{
	return post_run(sq_of(qp), wr, bad_wr, ONE_SGE);
}

STEP(post_run_of_bytes)
{
	return post_run(sq_of(qp), wr, bad_wr, INLINE_BYTES);
}

INLINE int finish_alone(struct ibv_qp *qp, struct site site, bool bare, bool inlined)
{
	ring_for_one(sq_of(qp), site, bare, inlined);
	lock_leave(this_thread);
	return 0;
}

/* `oversize` is whether the payload is. Each answer gets its own function, to save registers. */
INLINE int post_plain(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
		      struct quick_payload payload, bool oversize)
{
	unsigned int opcode = wr->opcode;
	struct sq *sq = sq_of(qp);
	struct site site;

	assume(opcode < PLAIN_OPCODES_END);
	if (!measure_transfer(sq, wr, opcode, &payload))
		return post_any(qp, wr, bad_wr);
	site = append_measured(sq, sq->head.cursor, wr, opcode, payload, oversize);
	if (unlikely(!site.wqe))
		return post_without_site(qp, wr, bad_wr, site.blocks);
	return finish_alone(qp, site,
			    payload.form == NO_PAYLOAD && header_size(opcode) == UNIT_SIZE,
			    is_inline(&payload));
}

STEP(post_few_bytes)
{
	return post_plain(qp, wr, bad_wr, range_of(INLINE_BYTES, wr->sg_list), false);
}

STEP(post_many_bytes)
{
	return post_plain(qp, wr, bad_wr, range_of(INLINE_BYTES, wr->sg_list), true);
}

STEP(post_few_pointers)
{
	return post_plain(qp, wr, bad_wr, list_of(SGE_LIST, wr->sg_list, (uint32_t)wr->num_sge),
			  false);
}

STEP(post_many_pointers)
{
	return post_plain(qp, wr, bad_wr, list_of(SGE_LIST, wr->sg_list, (uint32_t)wr->num_sge),
			  true);
}

STEP(post_pieces)
{
	/* Counted as oversize, a WQE of any length gets the right number of blocks. */
	return post_plain(qp, wr, bad_wr, list_of(INLINE_SGES, wr->sg_list, (uint32_t)wr->num_sge),
			  true);
}

STEP(post_nothing)
{
	return post_plain(qp, wr, bad_wr, (struct quick_payload){ NO_PAYLOAD }, false);
}

INLINE int post_other(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
		      unsigned int opcode)
{
	struct site site = append_other(sq_of(qp), wr, opcode);
	bool sends = opcode == IBV_WR_SEND_WITH_INV;

	if (unlikely(!site.wqe))
		return post_any(qp, wr, bad_wr);
	return finish_alone(qp, site, sends && wqe_units(site.wqe) == 1, sends && has_inline(wr));
}

#define STEP_FOR(name, opcode)                                      \
	STEP(name)                                                  \
	{                                                           \
		return post_other(qp, wr, bad_wr, IBV_WR_##opcode); \
	}
STEP_FOR(post_compare_and_swap, ATOMIC_CMP_AND_SWP)
STEP_FOR(post_fetch_and_add, ATOMIC_FETCH_AND_ADD)
STEP_FOR(post_invalidation, LOCAL_INV)
STEP_FOR(post_bind, BIND_MW)
STEP_FOR(post_send_with_invalidate, SEND_WITH_INV)
STEP_FOR(post_tso, TSO)

INLINE post_send_function *step_for(unsigned int opcode)
{
	static post_send_function *const steps[] = { post_compare_and_swap,	post_fetch_and_add,
						     post_invalidation,		post_bind,
						     post_send_with_invalidate, post_tso };

	return opcode - PLAIN_OPCODES_END < COUNT(steps) ? steps[opcode - PLAIN_OPCODES_END]
							 : post_any;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct thread_mark *mark = this_thread;
	struct sq *sq = sq_of(qp);
	struct quick_payload payload;

	if (unlikely(!lock_enter(&sq->lock, mark)))
		return post_as_stranger(qp, wr, bad_wr);
	if (unlikely(!wr) || unlikely(!doorbell_is_ours(sq->doorbell, mark)))
		return post_any(qp, wr, bad_wr);
	if (unlikely(wr->next))
		return wr->send_flags & IBV_SEND_INLINE ? post_run_of_bytes(qp, wr, bad_wr)
							: post_run_of_pointers(qp, wr, bad_wr);
	if (!is_plain_opcode(sq, wr->opcode))
		return step_for(wr->opcode)(qp, wr, bad_wr);
	if (unlikely(wr->num_sge != 1)) {
		if (!wr->num_sge)
			return post_nothing(qp, wr, bad_wr);
		if (unlikely(!wr->sg_list))
			return post_any(qp, wr, bad_wr);
		if (wr->send_flags & IBV_SEND_INLINE)
			return post_pieces(qp, wr, bad_wr);
		payload = list_of(SGE_LIST, wr->sg_list, (uint32_t)wr->num_sge);
		return is_oversize(header_size(wr->opcode), &payload)
			       ? post_many_pointers(qp, wr, bad_wr)
			       : post_few_pointers(qp, wr, bad_wr);
	}
	if (unlikely(!wr->sg_list))
		return post_any(qp, wr, bad_wr);
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return post_plain(qp, wr, bad_wr, range_of(ONE_SGE, wr->sg_list), false);
	payload = range_of(INLINE_BYTES, wr->sg_list);
	return is_oversize(header_size(wr->opcode), &payload) ? post_many_bytes(qp, wr, bad_wr)
							      : post_few_bytes(qp, wr, bad_wr);
}

const struct sender WITH_SENDER(sender) = { post_send, WITH_SENDER(offer_builders) };
