/*
 * ibv_post_send. A request posted alone runs in a function for its shape, which calls no other and
 * so saves few registers or none. All else goes to post_chain.c.
 */
#include <errno.h>

#include "mlx/provider/path/append.h"
#include "mlx/provider/path/sender.h"
#include "mlx/provider/queue/publish.h"

/* Each of these is a post_send_function that takes over the caller's hold on the lock. */
#define STEP(name)                                                             \
	static OUT_OF_LINE int name(struct ibv_qp *qp, struct ibv_send_wr *wr, \
				    struct ibv_send_wr **bad_wr)

/* Programs retry on a full queue, and may be refused far more often than not. */
static OUT_OF_LINE int post_without_site(struct ibv_qp *qp, struct ibv_send_wr *wr,
					 struct ibv_send_wr **bad_wr, unsigned int blocks)
{
	struct sq *sq = sq_of(qp);

	if (!sq_refused_already(sq, blocks) || !lacks_only_room(sq, wr, blocks))
		return WITH_SENDER(post_any)(qp, wr, bad_wr);
	*bad_wr = wr;
	lock_release(&sq->lock);
	return ENOMEM;
}

static OUT_OF_LINE int finish_as_batch(struct sq *sq, union unit *wqe, unsigned int blocks,
				       bool inlined)
{
	sq->batch.start.cursor = sq->head.cursor - cursor_after(0, blocks);
	sq->batch.last = wqe;
	if (inlined)
		sq->batch.end_of_inline = sq->head.cursor;
	return sq_end_post(sq, 0);
}

/* The register's owner stays within the queue's first two cache lines. */
static OUT_OF_LINE int finish_on_shared_register(struct sq *sq, union unit *wqe,
						 unsigned int blocks, bool bare, bool inlined)
{
	struct doorbell *doorbell = sq->doorbell;

	if (unlikely(!doorbell_take_if_idle(doorbell)))
		return finish_as_batch(sq, wqe, blocks, inlined);
	ring_for_one(sq, (struct site){ .wqe = wqe, .end = sq->head.cursor, .blocks = blocks },
		     bare, inlined);
	doorbell_leave(doorbell);
	lock_release(&sq->lock);
	return 0;
}

INLINE int finish_alone(struct ibv_qp *qp, struct site site, bool bare, bool inlined)
{
	struct sq *sq = sq_of(qp);

	if (unlikely(sq->doorbell->shared))
		return finish_on_shared_register(sq, site.wqe, site.blocks, bare, inlined);
	ring_for_one(sq, site, bare, inlined);
	lock_release(&sq->lock);
	return 0;
}

/* For a plain request that has been measured. */
INLINE int post_measured(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
			 struct quick_payload payload, bool oversize)
{
	bool empty = payload.form == NO_PAYLOAD;
	unsigned int opcode = wr->opcode;
	struct sq *sq = sq_of(qp);
	struct site site;

	assume(opcode < PLAIN_OPCODES_END);
	site = append_measured(sq, sq->head.cursor, wr, opcode, payload, oversize);
	if (unlikely(!site.wqe))
		return post_without_site(qp, wr, bad_wr, site.blocks);
	return finish_alone(qp, site, empty && header_size(opcode) == UNIT_SIZE,
			    empty ? has_inline(wr) : is_inline(&payload));
}

STEP(post_if_empty)
{
	struct quick_payload nothing = PAYLOAD(NO_PAYLOAD);

	if (!is_empty(wr) || !measure_transfer(sq_of(qp), wr, wr->opcode, &nothing))
		return WITH_SENDER(post_any)(qp, wr, bad_wr);
	return post_measured(qp, wr, bad_wr, nothing, false);
}

/* A payload that is `oversize` and one that is not get a function each, to save registers. */
INLINE int post_plain(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
		      struct quick_payload payload, bool oversize)
{
	if (!measure_transfer(sq_of(qp), wr, wr->opcode, &payload))
		return post_if_empty(qp, wr, bad_wr);
	return post_measured(qp, wr, bad_wr, payload, oversize);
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
	return post_plain(qp, wr, bad_wr, list_of(SGE_LIST, wr), false);
}

STEP(post_many_pointers)
{
	return post_plain(qp, wr, bad_wr, list_of(SGE_LIST, wr), true);
}

STEP(post_pieces)
{
	/* Counted as oversize, a WQE of any length gets the right number of blocks. */
	return post_plain(qp, wr, bad_wr, list_of(INLINE_SGES, wr), true);
}

INLINE int post_other(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr,
		      unsigned int opcode)
{
	struct site site = append_other(sq_of(qp), wr, opcode);
	bool sends = opcode == IBV_WR_SEND_WITH_INV;

	if (unlikely(!site.wqe))
		return WITH_SENDER(post_any)(qp, wr, bad_wr);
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

/* For an opcode that is not plain on this queue. */
INLINE post_send_function *step_for(unsigned int opcode)
{
	static post_send_function *const steps[OPCODES_END] = {
		[0 ... PLAIN_OPCODES_END - 1] = WITH_SENDER(post_any),
		[IBV_WR_ATOMIC_CMP_AND_SWP] = post_compare_and_swap,
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = post_fetch_and_add,
		[IBV_WR_LOCAL_INV] = post_invalidation,
		[IBV_WR_BIND_MW] = post_bind,
		[IBV_WR_SEND_WITH_INV] = post_send_with_invalidate,
		[IBV_WR_TSO] = post_tso,
	};

	return opcode < OPCODES_END ? steps[opcode] : WITH_SENDER(post_any);
}

/* For a plain request whose num_sge is not 1. */
INLINE int post_list(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct quick_payload list = list_of(SGE_LIST, wr);

	if (!wr->num_sge)
		return post_if_empty(qp, wr, bad_wr);
	if (unlikely(!wr->sg_list))
		return WITH_SENDER(post_any)(qp, wr, bad_wr);
	if (wr->send_flags & IBV_SEND_INLINE)
		return post_pieces(qp, wr, bad_wr);
	if (is_oversize(header_size(wr->opcode), &list))
		return post_many_pointers(qp, wr, bad_wr);
	return post_few_pointers(qp, wr, bad_wr);
}

/* For a plain request with one SGE. */
INLINE int post_range(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct quick_payload bytes;

	if (unlikely(!wr->sg_list))
		return WITH_SENDER(post_any)(qp, wr, bad_wr);
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return post_plain(qp, wr, bad_wr, range_of(ONE_SGE, wr->sg_list), false);
	bytes = range_of(INLINE_BYTES, wr->sg_list);
	if (is_oversize(header_size(wr->opcode), &bytes))
		return post_many_bytes(qp, wr, bad_wr);
	return post_few_bytes(qp, wr, bad_wr);
}

INLINE int post_locked(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (unlikely(!wr))
		return WITH_SENDER(post_any)(qp, wr, bad_wr);
	if (unlikely(wr->next))
		return wr->send_flags & IBV_SEND_INLINE
			       ? WITH_SENDER(post_run_of_bytes)(qp, wr, bad_wr)
			       : WITH_SENDER(post_run_of_pointers)(qp, wr, bad_wr);
	if (!is_plain_opcode(sq_of(qp), wr->opcode))
		return step_for(wr->opcode)(qp, wr, bad_wr);
	return likely(wr->num_sge == 1) ? post_range(qp, wr, bad_wr) : post_list(qp, wr, bad_wr);
}

static OUT_OF_LINE int post_unbiased(struct ibv_qp *qp, struct ibv_send_wr *wr,
				     struct ibv_send_wr **bad_wr)
{
	lock_acquire_unbiased(&sq_of(qp)->lock, FOR_THIS_CALL);
	return post_locked(qp, wr, bad_wr);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (unlikely(!lock_try_as_owner(&sq_of(qp)->lock, FOR_THIS_CALL)))
		return post_unbiased(qp, wr, bad_wr);
	return post_locked(qp, wr, bad_wr);
}

const struct sender WITH_SENDER(sender) = { post_send, WITH_SENDER(offer_builders) };
