/*
 * The ibv_wr_* calls. Each builder describes its request to wqe_append, without a payload. Every QP
 * has every call, and one that does not suit it fails the batch.
 */
#include "mlx/provider/base/detectors.h"
#include "mlx/provider/send/batch.h"
#include "mlx/provider/send/publish.h"
#include "mlx/provider/send/send.h"

INLINE void begin_batch(struct sq *sq)
{
	sq->batch.start = sq->head;
	sq->batch.state = 0;
}

static OUT_OF_LINE void start_unbiased(struct sq *sq)
{
	lock_acquire_unbiased(&sq->lock, UNTIL_CLOSED);
	begin_batch(sq);
}

static void start(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	if (likely(lock_try_as_owner(&sq->lock, UNTIL_CLOSED)))
		begin_batch(sq);
	else
		start_unbiased(sq);
}

static OUT_OF_LINE int complete_refused(struct sq *sq, enum refusal refusal)
{
	batch_refuse(sq, refusal);
	return batch_drop(sq);
}

static int complete(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);
	uint32_t distance = sq->head.cursor - sq->batch.start.cursor;
	enum refusal refusal = check_finished(sq);

	if (unlikely(refusal))
		return complete_refused(sq, refusal);
	return sq_end_chain(sq, sq->batch.last, distance, sq->batch.state & LAST_IS_INLINE);
}

static int complete_for_race_detector(struct ibv_qp_ex *qp)
{
	detector_release(&sq_of_ex(qp)->lock);
	return complete(qp);
}

static void abort_batch(struct ibv_qp_ex *qp)
{
	detector_release(&sq_of_ex(qp)->lock);
	batch_drop(sq_of_ex(qp));
}

/* What a WQE still awaits when its builder has run. */
INLINE uint32_t awaited(const struct sq *sq, struct scope scope, enum payload_rule rule)
{
	bool needs_payload = rule == PAYLOAD_RESULT || sq_is(sq, scope, FRAMES);

	if (rule == NO_PAYLOAD)
		return 0;
	return rule | (needs_payload ? AWAITS_PAYLOAD : 0) |
	       (sq_is(sq, scope, ADDRESSED) ? AWAITS_DESTINATION : 0);
}

/* `wr` has a constant opcode, and so never exists in memory. On other `transports` it is refused.
 */
INLINE void build(struct ibv_qp_ex *qp, enum transport transports, struct ibv_send_wr *wr)
{
	struct sq *sq = sq_of_ex(qp);
	enum refusal refusal;
	struct site site;

	wr->wr_id = qp->wr_id;
	wr->send_flags = qp->wr_flags;
	refusal = check_finished(sq)
			  ?: wqe_append(sq, SCOPE(transports), sq->head.cursor, wr, NULL, &site);
	if (unlikely(refusal))
		batch_refuse(sq, refusal);
	else
		batch_add(sq, site, awaited(sq, SCOPE(transports), row_of(wr)->payload));
}

#define BUILD(qp, scope, name, ...)                          \
	build(qp, (scope)&opcodes[IBV_WR_##name].transports, \
	      &(struct ibv_send_wr){ .opcode = IBV_WR_##name, __VA_ARGS__ })

/* Gives the last WQE its payload, for which it may have to grow. */
INLINE enum refusal add_payload(struct sq *sq, struct scope scope, struct payload *payload)
{
	uint32_t state = sq->batch.state;
	union segment *wqe = sq->batch.last, *written;
	unsigned int header_ds;
	struct staging staging;
	enum refusal refusal;
	struct site site;

	if (unlikely(!(state & ANY_PAYLOAD)))
		return UNAWAITED_PAYLOAD;
	refusal = check_payload(sq, scope, state & ANY_PAYLOAD, payload);
	if (unlikely(refusal))
		return refusal;
	header_ds = wqe_ds(wqe);
	assume(header_ds >= 1 && (!sq_is(sq, scope, CONNECTED) || header_ds <= ATOMIC_DS));
	refusal = sq_grow(sq, wqe, header_ds, header_ds + payload->ds, &site);
	if (unlikely(refusal))
		return refusal;

	sq->batch.state = (sq_is(sq, scope, ADDRESSED) ? state & AWAITS_DESTINATION : 0) |
			  (payload->inlined ? LAST_IS_INLINE : 0);
	add_ds(wqe, payload->ds);
	written = site_open(sq, site, &staging);
	put_payload(sq, scope, wqe, written + header_ds, state & ANY_PAYLOAD, payload);
	site_close(sq, site, written, header_ds);
	return ACCEPTED;
}

INLINE void set_payload(struct ibv_qp_ex *qp, enum transport transports, struct payload payload)
{
	enum refusal refusal = add_payload(sq_of_ex(qp), SCOPE(transports), &payload);

	if (unlikely(refusal))
		batch_refuse(sq_of_ex(qp), refusal);
}

#define SGES(list, count, ...) ((struct payload){ list, count, __VA_ARGS__ })
#define BUFFERS(list, count) \
	((struct payload){ list, count, .of_buffers = true, .inlined = true, .any_count = true })

/* The calls that gain by knowing their transport, and a function that installs them. */
#define DEFINE_CALLS(name, transports)                                                      \
	static void name##_send(struct ibv_qp_ex *qp)                                       \
	{                                                                                   \
		BUILD(qp, transports, SEND, );                                              \
	}                                                                                   \
	static void name##_send_imm(struct ibv_qp_ex *qp, __be32 immediate)                 \
	{                                                                                   \
		BUILD(qp, transports, SEND_WITH_IMM, .imm_data = immediate);                \
	}                                                                                   \
	static void name##_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)     \
	{                                                                                   \
		BUILD(qp, transports, RDMA_WRITE, .wr.rdma = { address, rkey });            \
	}                                                                                   \
	static void name##_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, \
				     __be32 immediate)                                      \
	{                                                                                   \
		BUILD(qp, transports, RDMA_WRITE_WITH_IMM, .wr.rdma = { address, rkey },    \
		      .imm_data = immediate);                                               \
	}                                                                                   \
	static void name##_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)      \
	{                                                                                   \
		BUILD(qp, transports, RDMA_READ, .wr.rdma = { address, rkey });             \
	}                                                                                   \
	static void name##_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address,   \
				   uint32_t length)                                         \
	{                                                                                   \
		const struct ibv_sge sge = { address, length, lkey };                       \
                                                                                            \
		set_payload(qp, transports, SGES(&sge, 1, .any_count = true));              \
	}                                                                                   \
	static void name##_set_sges(struct ibv_qp_ex *qp, size_t count,                     \
				    const struct ibv_sge *sges)                             \
	{                                                                                   \
		set_payload(qp, transports, SGES(sges, count, .any_count = false));         \
	}                                                                                   \
	static void name##_set_inline(struct ibv_qp_ex *qp, void *address, size_t length)   \
	{                                                                                   \
		const struct ibv_data_buf buffer = { address, length };                     \
                                                                                            \
		set_payload(qp, transports, BUFFERS(&buffer, 1));                           \
	}                                                                                   \
	static void name##_set_inlines(struct ibv_qp_ex *qp, size_t count,                  \
				       const struct ibv_data_buf *buffers)                  \
	{                                                                                   \
		set_payload(qp, transports, BUFFERS(buffers, count));                       \
	}                                                                                   \
	static void offer_##name(struct ibv_qp_ex *qp)                                      \
	{                                                                                   \
		qp->wr_send = name##_send;                                                  \
		qp->wr_send_imm = name##_send_imm;                                          \
		qp->wr_rdma_write = name##_write;                                           \
		qp->wr_rdma_write_imm = name##_write_imm;                                   \
		qp->wr_rdma_read = name##_read;                                             \
		qp->wr_set_sge = name##_set_sge;                                            \
		qp->wr_set_sge_list = name##_set_sges;                                      \
		qp->wr_set_inline_data = name##_set_inline;                                 \
		qp->wr_set_inline_data_list = name##_set_inlines;                           \
	}

DEFINE_CALLS(connected, CONNECTED)
DEFINE_CALLS(addressed, ADDRESSED & ~FRAMES)
DEFINE_CALLS(raw, TRANSPORT_RAW)

static void send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	BUILD(qp, ANY_TRANSPORT, SEND_WITH_INV, .invalidate_rkey = rkey);
}

static void compare_and_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			     uint64_t compare, uint64_t swap)
{
	BUILD(qp, ANY_TRANSPORT, ATOMIC_CMP_AND_SWP, .wr.atomic = { address, compare, swap, rkey });
}

static void fetch_and_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	BUILD(qp, ANY_TRANSPORT, ATOMIC_FETCH_AND_ADD, .wr.atomic = { address, add, 0, rkey });
}

static void local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	BUILD(qp, ANY_TRANSPORT, LOCAL_INV, .invalidate_rkey = rkey);
}

static void bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		    const struct ibv_mw_bind_info *range)
{
	if (likely(range))
		BUILD(qp, ANY_TRANSPORT, BIND_MW, .bind_mw = { mw, rkey, *range });
	else
		batch_refuse(sq_of_ex(qp), NULL_WINDOW);
}

static void send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss)
{
	BUILD(qp, ANY_TRANSPORT, TSO, .tso = { header, size, mss });
}

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_number, uint32_t qkey)
{
	if (batch_takes_destination(sq_of_ex(qp), TRANSPORT_UD, check_address(ah)))
		put_ud_address(sq_of_ex(qp)->batch.last, ah, qp_number, qkey);
}

static void set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srq_number)
{
	if (batch_takes_destination(sq_of_ex(qp), TRANSPORT_XRC, ACCEPTED))
		put_xrc(sq_of_ex(qp)->batch.last + 1, srq_number);
}

void WITH_ISA(offer_builders)(struct ibv_qp_ex *qp)
{
	if (sq_of_ex(qp)->transport & CONNECTED)
		offer_connected(qp);
	else if (sq_of_ex(qp)->transport & ADDRESSED)
		offer_addressed(qp);
	else
		offer_raw(qp);
	qp->wr_start = start;
	qp->wr_complete = has_race_detector() ? complete_for_race_detector : complete;
	qp->wr_abort = abort_batch;
	qp->wr_send_inv = send_inv;
	qp->wr_atomic_cmp_swp = compare_and_swap;
	qp->wr_atomic_fetch_add = fetch_and_add;
	qp->wr_local_inv = local_inv;
	qp->wr_bind_mw = bind_mw;
	qp->wr_send_tso = send_tso;
	qp->wr_set_ud_addr = set_ud_addr;
	qp->wr_set_xrc_srqn = set_xrc_srqn;
}
