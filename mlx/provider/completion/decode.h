/*
 * How a CQE becomes a work completion. Every poll goes through `decode`, which finds the CQE's
 * queue, delivers any payload, frees the WQE and reports the result.
 */
#pragma once

#include "mlx/provider/completion/compression.h"
#include "mlx/provider/completion/failure.h"
#include "mlx/provider/completion/tags.h"
#include "mlx/provider/receive/srq.h"
#include "mlx/provider/send/ring.h"

/* An adapter's CQE is not in this core's cache, so we ask for it this many bytes ahead. */
#define PREFETCH_DISTANCE (8 * CQE_SIZE)

enum verdict {
	COMPLETED,
	SWALLOWED, /* it was for us, not for the caller */
	/* With the rest, no completion was taken. */
	NOT_ARRIVED,
	UNDECODED, /* it names no queue of ours, or is of no kind that we know */
	EXPANDED,  /* it stood for several, and the first of those is in its place now */
	TOO_RARE,  /* for a `brief` decode */
};

/* How one entry point decodes. These are constants, or `wc` is known not to be null. */
struct decoder {
	struct cq *cq;
	struct ibv_wc *wc; /* null for the extended CQ, which reads the CQE's fields on demand */
	bool brief; /* it leaves all that would take a call or a loop, and so saves no register */
};

/* What a CQE holds besides its kind. */
enum content {
	SUCCEEDED,
	CARRIES_PAYLOAD,
	FAILED,
};

INLINE enum verdict report(struct decoder to, const struct mlx5_cqe64 *cqe, struct completion done,
			   uint32_t byte_count, uint32_t vendor_error)
{
	if (to.wc) {
		to.wc->wr_id = done.wr_id;
		to.wc->status = done.status;
		to.wc->opcode = done.opcode;
		to.wc->vendor_err = vendor_error;
		to.wc->byte_len = byte_count;
		to.wc->qp_num = cqe_qp_number(cqe);
		to.wc->wc_flags = done.flags;
	} else {
		to.cq->verbs.ex.wr_id = done.wr_id;
		to.cq->verbs.ex.status = done.status;
		to.cq->opcode = done.opcode;
		to.cq->flags = done.flags;
		to.cq->current = cqe;
	}
	return COMPLETED;
}

INLINE enum verdict report_failure(struct decoder to, const struct mlx5_cqe64 *cqe, uint64_t wr_id,
				   enum ibv_wc_opcode opcode)
{
	return report(to, cqe, (struct completion){ wr_id, cqe_status(cqe), opcode, 0 }, 0,
		      cqe_vendor_error(cqe));
}

INLINE enum verdict report_receive(struct decoder to, const struct mlx5_cqe64 *cqe,
				   unsigned int kind, struct completion done)
{
	if (to.wc) {
		done.flags |= cqe_receive_flags(cqe, kind);
		to.wc->imm_data = cqe_immediate(cqe, kind);
		to.wc->src_qp = cqe_source_qp(cqe);
		to.wc->pkey_index = cqe_pkey_index(cqe);
		to.wc->slid = cqe_source_lid(cqe);
		to.wc->sl = cqe_service_level(cqe);
		to.wc->dlid_path_bits = cqe_path_bits(cqe);
	}
	return report(to, cqe, done, cqe_byte_count(cqe), 0);
}

/* The result of a read or an atomic goes to the data segments after the WQE's header. */
INLINE enum ibv_wc_status scatter_result(const struct cq *cq, const struct sq *sq,
					 const struct mlx5_cqe64 *cqe, const struct opcode *row,
					 uint32_t length)
{
	unsigned int header_ds = row->header_ds + sq->transport_ds, ds;
	struct staging staging;
	const union segment *wqe = sq_read_wqe(sq, cqe_wqe_counter(cqe), &staging, &ds);

	if (unlikely(!fetches(row->payload) || ds < header_ds))
		return IBV_WC_GENERAL_ERR;
	return scatter(cq, cqe, length, wqe + header_ds, ds - header_ds);
}

INLINE enum verdict decode_send(struct decoder to, const struct mlx5_cqe64 *cqe,
				enum content content)
{
	struct sq *sq = cq_sender(to.cq, cqe);
	struct completion done = { 0 };
	const struct wqe_info *info;
	const struct opcode *row;
	uint32_t length;

	if (unlikely(!sq))
		return UNDECODED;
	info = sq_info_at(sq, cqe_wqe_counter(cqe));
	row = opcode_of_info(info);
	done.opcode = row->wc_opcode;
	if (content == FAILED) {
		if (unlikely(!cqe_is_flushed(cqe)))
			explain_failed_send(sq, cqe);
		return report_failure(to, cqe, sq_retire(sq, info), done.opcode);
	}
	if (unlikely(row->hardware != cqe_send_opcode(cqe))) {
		bool raw = row == &opcodes[OPCODE_RAW_WQE];

		if (to.brief)
			return TOO_RARE;
		row = opcode_of_wqe(info, cqe_send_opcode(cqe));
		done.opcode = raw ? done.opcode : row->wc_opcode;
	}
	length = row->payload == PAYLOAD_RESULT ? ATOMIC_BYTES : cqe_byte_count(cqe);
	if (content == CARRIES_PAYLOAD)
		done.status = scatter_result(to.cq, sq, cqe, row, length);
	done.flags = to.wc ? row->wc_flags : 0; /* as in libmlx5 */
	done.wr_id = sq_retire(sq, info);
	return report(to, cqe, done, length, 0);
}

INLINE struct completion take_slot(const struct cq *cq, struct rq *rq, enum rq_kind rq_kind,
				   const struct mlx5_cqe64 *cqe, unsigned int kind,
				   enum content content)
{
	uint32_t slot = rq_slot_of(rq, cqe);
	struct completion done = { .opcode = cqe_receive_opcode(kind) };

	if (content == CARRIES_PAYLOAD)
		done.status = scatter(cq, cqe, cqe_byte_count(cqe), rq_segments(&rq->ring, slot),
				      rq->ring.most_sges);
	if (rq_kind == RQ_OWN_FRAMES && cqe_checksums_good(cqe))
		done.flags = IBV_WC_IP_CSUM_OK;
	done.wr_id = rq_retire(rq, rq_kind, slot);
	return done;
}

static OUT_OF_LINE enum verdict decode_tag_event(struct cq *cq, struct ibv_wc *wc, struct rq *rq,
						 const struct mlx5_cqe64 *cqe, enum content content)
{
	const struct decoder to = { cq, wc, false };
	struct completion done = { 0 };

	if (takes_a_slot(rq, cqe))
		done = take_slot(cq, rq, RQ_TAGGED, cqe, cqe_kind(cqe), content);
	if (!complete_tag_event(cq, rq, cqe, &done))
		return UNDECODED;
	return cqe_is_receive(cqe) ? report_receive(to, cqe, cqe_kind(cqe), done)
				   : report(to, cqe, done, cqe_byte_count(cqe), 0);
}

INLINE enum verdict decode_receive(struct decoder to, const struct mlx5_cqe64 *cqe,
				   unsigned int kind, enum content content)
{
	struct rq *rq = cq_receiver(to.cq, cqe);
	struct completion done;

	if (unlikely(!rq))
		return UNDECODED;
	if (likely(rq->ring.kind == RQ_OWN))
		done = take_slot(to.cq, rq, RQ_OWN, cqe, kind, content);
	else if (likely(rq->ring.kind == RQ_SHARED))
		done = take_slot(to.cq, rq, RQ_SHARED, cqe, kind, content);
	else if (to.brief)
		return TOO_RARE;
	else if (is_tag_event(rq, cqe))
		return decode_tag_event(to.cq, to.wc, rq, cqe, content);
	else
		done = take_slot(to.cq, rq, rq->ring.kind, cqe, kind, content);
	return report_receive(to, cqe, kind, done);
}

/* For a CQE of neither a send nor a message: a receive has failed, or a tag list has changed. */
INLINE enum verdict decode_other(struct decoder to, const struct mlx5_cqe64 *cqe, unsigned int kind)
{
	struct rq *rq = cq_receiver(to.cq, cqe);

	if (unlikely(!rq))
		return UNDECODED;
	if (kind != MLX5_CQE_RESP_ERR)
		return is_tag_event(rq, cqe) ? decode_tag_event(to.cq, to.wc, rq, cqe, SUCCEEDED)
					     : UNDECODED;
	if (unlikely(!cqe_is_flushed(cqe))) {
		if (is_shared(rq->ring.kind) && cqe_is_page_fault(cqe)) {
			srq_repost(container_of(rq, struct srq, rq), rq_slot_of(rq, cqe));
			return SWALLOWED;
		}
		explain_failed_receive(rq, cqe);
	}
	return report_failure(to, cqe, rq_retire(rq, rq->ring.kind, rq_slot_of(rq, cqe)),
			      IBV_WC_RECV);
}

/* The holder of the lock moves past the CQE if it was taken. */
INLINE enum verdict decode(struct decoder to, struct cq_cursor at)
{
	const struct mlx5_cqe64 *cqe = at.cqe;
	unsigned int state = cqe_state(at), kind = state >> CQE_KIND_SHIFT;
	bool is_bare = has_arrived(state) & !(state & CQE_FORMAT);

	__builtin_prefetch((const uint8_t *)cqe + PREFETCH_DISTANCE);
	if (is_bare & (kind == MLX5_CQE_REQ))
		return decode_send(to, cqe, SUCCEEDED);
	if (likely(is_bare && is_receive_kind(kind)))
		return decode_receive(to, cqe, kind, SUCCEEDED);
	if (!has_arrived(state))
		return NOT_ARRIVED;
	if (to.brief)
		return TOO_RARE;
	if (unlikely(is_compressed(state)))
		return cq_expand(to.cq, at) ? EXPANDED : UNDECODED;
	if (is_receive_kind(kind))
		return decode_receive(to, cqe, kind, CARRIES_PAYLOAD);
	if (kind == MLX5_CQE_REQ)
		return decode_send(to, cqe, CARRIES_PAYLOAD);
	return kind == MLX5_CQE_REQ_ERR ? decode_send(to, cqe, FAILED)
					: decode_other(to, cqe, kind);
}

/*
 * Takes the next completion, and moves `at` past it and all that was only for us. Returns
 * COMPLETED, NOT_ARRIVED, or UNDECODED with `at` at that CQE.
 */
INLINE enum verdict take_completion(struct cq *cq, struct ibv_wc *wc, struct cq_cursor *at)
{
	for (;;) {
		enum verdict verdict = decode((struct decoder){ cq, wc, false }, *at);

		if (likely(verdict == COMPLETED) || verdict == SWALLOWED)
			*at = cursor_after_cqe(cq, *at);
		if (likely(verdict != SWALLOWED && verdict != EXPANDED))
			return verdict;
	}
}

/* Drops a CQE that is UNDECODED, and says so. Returns the cursor after it. */
INLINE struct cq_cursor skip_undecoded(const struct cq *cq, struct cq_cursor at)
{
	explain_undecoded(cq, at.cqe);
	return cursor_after_cqe(cq, at);
}
