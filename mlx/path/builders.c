/*
 * ibv_wr_*. A builder appends a WQE of one block with no payload, and a setter grows it. Whatever
 * one of them declines goes to its namesake in queue/batch.h, with nothing changed.
 */
#include "mlx/path/path.h"
#include "mlx/path/payload.h"
#include "mlx/queue/batch.h"

INLINE struct sq *sq_of_ex(struct ibv_qp_ex *qp)
{
	return sq_of(&qp->qp_base);
}

INLINE void begin_batch(struct sq *sq)
{
	sq->batch.start = sq->head;
	sq->batch.obstacles_at_start = sq->obstacles;
	sq->batch.payload = NULL;
}

static OUT_OF_LINE void start_through_mutex(struct sq *sq)
{
	lock_acquire_mutex(&sq->lock);
	begin_batch(sq);
}

static void start(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	if (likely(lock_acquire_if_owner(&sq->lock)))
		begin_batch(sq);
	else
		start_through_mutex(sq);
}

/* The caller has the queue as its owner, and the doorbell. The batch is sound and not empty. */
INLINE void ring_batch(struct sq *sq, struct doorbell *doorbell)
{
	const union unit *last = sq->batch.last;
	uint32_t head = sq->head;

	if (likely(head - sq->batch.start == cursor_after(0, UNITS_PER_BLOCK) && sq->flame_blocks &&
		   wqe_units(last) > 1))
		sq_ring(sq, doorbell, head, last, UNITS_PER_BLOCK, false);
	else
		sq_ring(sq, doorbell, head, last,
			sq_flame_units(sq, sq->batch.start, head, last,
				       sq->batch.end_of_inline == head),
			true);
}

static OUT_OF_LINE int complete_on_shared_doorbell(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	if (unlikely(!lock_enter_plainly(&sq->doorbell->lock, this_thread)))
		return batch_complete(qp);
	ring_batch(sq, sq->doorbell);
	lock_leave(this_thread);
	lock_release_kept(&sq->lock);
	return 0;
}

static int complete(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	if (unlikely(!lock_keeper(&sq->lock)) || unlikely(sq->obstacles & ~FENCE_DUE) ||
	    unlikely(sq->head == sq->batch.start))
		return batch_complete(qp);
	if (sq->doorbell->shared)
		return complete_on_shared_doorbell(qp);
	ring_batch(sq, sq->doorbell);
	lock_release_kept(&sq->lock);
	return 0;
}

INLINE union unit *append_header(struct ibv_qp_ex *qp, enum transport transport,
				 unsigned int opcode, uint8_t flags, uint32_t immediate)
{
	struct sq *sq = sq_of_ex(qp);
	uint32_t head = sq->head;
	union unit *wqe = sq_wqe_at(sq, head);

	sq_advance(sq, UNITS_PER_BLOCK, qp->wr_id);
	sq->batch.last = wqe;
	sq->batch.payload = is_atomic(opcode) ? NULL : wqe + header_units(sq, transport, opcode);
	if (awaited_after(transport, opcode))
		sq->obstacles = awaited_after(transport, opcode);
	put_request_control(sq, wqe, head, opcode, transport_units(sq, transport), flags,
			    immediate);
	if (transport == ETHERNET)
		put_ethernet(wqe + 1, qp->wr_flags & IBV_SEND_IP_CSUM, sq->frame_header_size, 0);
	assume(wqe);
	return wqe + 1 + transport_units(sq, transport);
}

/* Returns where the operation's segments go, or null to decline. */
INLINE union unit *open_wqe(struct ibv_qp_ex *qp, enum transport transport, unsigned int opcode,
			    uint32_t immediate)
{
	struct sq *sq = sq_of_ex(qp);
	uint32_t end = cursor_after(sq->head, UNITS_PER_BLOCK);
	uint8_t flags;

	if (unlikely(transport == ETHERNET && qp->wr_flags & sq->refused_flags))
		return NULL;
	if (likely(!(sq_overflow(sq, end) | sq->obstacles)))
		return append_header(qp, transport, opcode, sq_control_flags(sq, qp->wr_flags),
				     immediate);
	if (!has_remote_access(transport) || sq->obstacles != FENCE_DUE || sq_overflow(sq, end))
		return NULL;
	flags = sq_fenced_flags(sq, qp->wr_flags);
	sq->obstacles = 0;
	return append_header(qp, transport, opcode, flags, immediate);
}

INLINE bool build_remote(struct ibv_qp_ex *qp, enum transport transport, unsigned int opcode,
			 uint32_t rkey, uint64_t address, uint32_t immediate)
{
	union unit *at = open_wqe(qp, transport, opcode, immediate);

	if (likely(at))
		put_remote(at, address, rkey);
	return at;
}

INLINE bool build_atomic(struct ibv_qp_ex *qp, enum transport transport, unsigned int opcode,
			 uint32_t rkey, uint64_t address, uint64_t compare_or_add, uint64_t swap)
{
	union unit *at = open_wqe(qp, transport, opcode, 0);

	if (likely(at))
		put_atomic_operation(at, opcode, address, rkey, compare_or_add, swap);
	return at;
}

/* Gives the last WQE, which has `header` units so far, its payload. */
INLINE bool grow(struct sq *sq, union unit *at, unsigned int header, struct quick_payload payload,
		 unsigned int skipped)
{
	unsigned int data = measure_payload(sq, &payload, skipped);
	union unit *wqe = sq->batch.last;
	uint32_t end = sq->head;

	if (unlikely(data == DECLINED))
		return false;
	if (header + data > UNITS_PER_BLOCK) {
		uint32_t start = end - cursor_after(0, header);

		end = cursor_after(start, header + data);
		if (unlikely(sq_overflow(sq, end)) ||
		    unlikely(sq_wraps(sq, start, header + data)) ||
		    unlikely(!put_payload(wqe, at, &payload, skipped)))
			return false;
		sq_record_at(sq, start)->end = end;
		sq->head = end;
	} else if (unlikely(!put_payload(wqe, at, &payload, skipped))) {
		return false;
	}
	add_units(wqe, data);
	if (is_inline(&payload))
		sq->batch.end_of_inline = end;
	return true;
}

INLINE bool set_payload(struct ibv_qp_ex *qp, enum transport transport,
			struct quick_payload payload)
{
	struct sq *sq = sq_of_ex(qp);
	union unit *at = sq->batch.payload;
	unsigned int header;

	if (unlikely(!at))
		return false;
	header = has_remote_access(transport) ? wqe_units(sq->batch.last)
					      : header_units(sq, transport, IBV_WR_SEND);
	assume(header >= 1 && header <= header_units(sq, transport, IBV_WR_RDMA_WRITE));
	if (is_inline(&payload) && has_remote_access(transport) &&
	    unlikely(wqe_opcode(sq->batch.last) == MLX5_OPCODE_RDMA_READ))
		return false;
	if (unlikely(!grow(sq, at, header, payload, bytes_to_skip(sq, transport))))
		return false;
	sq->batch.payload = NULL;
	if (transport == ETHERNET)
		sq->obstacles &= ~AWAITS_PAYLOAD;
	return true;
}

/* An operation may have no payload, unless it is a frame. */
INLINE bool set_nothing(struct sq *sq, enum transport transport)
{
	if (transport == ETHERNET || !sq->batch.payload)
		return false;
	sq->batch.payload = NULL;
	return true;
}

/* For the two operations whose payload is not ordinary: atomics and segmentation. */
INLINE bool set_awaited_range(struct sq *sq, enum transport transport, struct quick_payload range)
{
	uint32_t awaited = transport == ETHERNET ? AWAITS_PAYLOAD : AWAITS_RESULT_BUFFER;
	unsigned int header = header_units(sq, transport, IBV_WR_ATOMIC_CMP_AND_SWP);

	if (transport == DATAGRAM || !(sq->obstacles & awaited))
		return false;
	if (transport == ETHERNET) {
		header = wqe_units(sq->batch.last);
		if (unlikely(!fits_tso_payload(sq, range.length) || header >= sq->most_units))
			return false;
	} else {
		range.form = RESULT_BUFFER;
	}
	if (unlikely(!grow(sq, sq->batch.last + header, header, range, 0)))
		return false;
	sq->obstacles &= ~awaited;
	return true;
}

INLINE bool set_range(struct ibv_qp_ex *qp, enum transport transport, uint32_t lkey,
		      uint64_t address, uint32_t length)
{
	struct quick_payload range = { .form = POINTER, address, length, lkey };
	struct sq *sq = sq_of_ex(qp);

	if (unlikely(!sq->batch.payload))
		return set_awaited_range(sq, transport, range);
	return likely(set_payload(qp, transport, range)) || (!length && set_nothing(sq, transport));
}

INLINE bool set_sges(struct ibv_qp_ex *qp, enum transport transport, size_t count,
		     const struct ibv_sge *sges)
{
	if (!count)
		return set_nothing(sq_of_ex(qp), transport);
	if (unlikely(!sges))
		return false;
	if (count == 1 && sq_of_ex(qp)->quick_sges)
		return set_range(qp, transport, sges->lkey, sges->addr, sges->length);
	return set_payload(
		qp, transport,
		(struct quick_payload){ .form = SGE_LIST, .sges = sges, .count = count });
}

INLINE bool set_bytes(struct ibv_qp_ex *qp, enum transport transport, void *address, size_t length)
{
	return set_payload(
		qp, transport,
		(struct quick_payload){ .form = INLINE_BYTES, (uintptr_t)address, length });
}

INLINE bool set_buffers(struct ibv_qp_ex *qp, enum transport transport, size_t count,
			const struct ibv_data_buf *buffers)
{
	return likely(buffers) &&
	       set_payload(qp, transport,
			   (struct quick_payload){
				   .form = INLINE_BUFFERS, .buffers = buffers, .count = count });
}

INLINE bool build_unusual(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, struct ibv_send_wr *wr)
{
	struct sq *sq = sq_of_ex(qp);
	union unit *wqe = sq_wqe_at(sq, sq->head);

	batch_describe(qp, opcode, wr);
	if (unlikely(opcode == IBV_WR_TSO ? !WITH_ISA(append_segmentation)(sq, wr, NULL)
					  : !WITH_ISA(append_key_change)(sq, wr)))
		return false;
	sq->batch.last = wqe;
	sq->batch.payload = NULL;
	if (opcode == IBV_WR_TSO)
		sq->obstacles = AWAITS_PAYLOAD;
	return true;
}

static void send_tso(struct ibv_qp_ex *qp, void *header, uint16_t header_size, uint16_t mss)
{
	struct ibv_send_wr wr;

	wr.tso.hdr = header;
	wr.tso.hdr_sz = header_size;
	wr.tso.mss = mss;
	wr.imm_data = 0;
	if (!build_unusual(qp, IBV_WR_TSO, &wr))
		batch_build(qp, &wr);
}

static void bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		    const struct ibv_mw_bind_info *range)
{
	struct ibv_send_wr wr;

	/* Without a range this is refused like a bind without a window. */
	wr.bind_mw.mw = range ? mw : NULL;
	wr.bind_mw.rkey = rkey;
	wr.imm_data = 0;
	wr.bind_mw.bind_info = range ? *range : (struct ibv_mw_bind_info){ 0 };
	if (!build_unusual(qp, IBV_WR_BIND_MW, &wr))
		batch_build(qp, &wr);
}

static void local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct ibv_send_wr wr;

	wr.invalidate_rkey = rkey;
	if (!build_unusual(qp, IBV_WR_LOCAL_INV, &wr))
		batch_build(qp, &wr);
}

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_number, uint32_t qkey)
{
	union unit *at = take_destination(sq_of_ex(qp), ah && sq_of_ex(qp)->transport == DATAGRAM);

	if (likely(at))
		put_datagram(at, path_of(ah), qp_number, qkey);
}

static void set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srq_number)
{
	union unit *at = take_destination(sq_of_ex(qp), sq_of_ex(qp)->transport == XRC);

	if (likely(at))
		put_xrc(at, srq_number);
}

/*
 * The calls that have a quick path: the name, the opcode that the QP must allow, the parameters
 * after the QP, the same as arguments, and the attempt on transport T.
 */
/* clang-format off */
#define COMMON_CALLS(CALL, T) \
	CALL(T, send, SEND, (), (), open_wqe(qp, T, IBV_WR_SEND, 0)) \
	CALL(T, set_sge, SEND, (, uint32_t lkey, uint64_t address, uint32_t length), (, lkey, address, length), \
	     set_range(qp, T, lkey, address, length)) \
	CALL(T, set_sge_list, SEND, (, size_t count, const struct ibv_sge *sges), (, count, sges), \
	     set_sges(qp, T, count, sges)) \
	CALL(T, set_inline_data, SEND, (, void *address, size_t length), (, address, length), \
	     set_bytes(qp, T, address, length)) \
	CALL(T, set_inline_data_list, SEND, (, size_t count, const struct ibv_data_buf *buffers), (, count, buffers), \
	     set_buffers(qp, T, count, buffers))

#define MESSAGE_CALLS(CALL, T) COMMON_CALLS(CALL, T) \
	CALL(T, send_imm, SEND_WITH_IMM, (, __be32 immediate), (, immediate), \
	     open_wqe(qp, T, IBV_WR_SEND_WITH_IMM, be32toh(immediate)))

#define REMOTE_CALLS(CALL, T) MESSAGE_CALLS(CALL, T) \
	CALL(T, send_inv, SEND_WITH_INV, (, uint32_t rkey), (, rkey), \
	     open_wqe(qp, T, IBV_WR_SEND_WITH_INV, rkey)) \
	CALL(T, rdma_write, RDMA_WRITE, (, uint32_t rkey, uint64_t address), (, rkey, address), \
	     build_remote(qp, T, IBV_WR_RDMA_WRITE, rkey, address, 0)) \
	CALL(T, rdma_write_imm, RDMA_WRITE_WITH_IMM, (, uint32_t rkey, uint64_t address, __be32 immediate), (, rkey, address, immediate), \
	     build_remote(qp, T, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address, be32toh(immediate))) \
	CALL(T, rdma_read, RDMA_READ, (, uint32_t rkey, uint64_t address), (, rkey, address), \
	     build_remote(qp, T, IBV_WR_RDMA_READ, rkey, address, 0)) \
	CALL(T, atomic_cmp_swp, ATOMIC_CMP_AND_SWP, (, uint32_t rkey, uint64_t address, uint64_t compare, uint64_t swap), (, rkey, address, compare, swap), \
	     build_atomic(qp, T, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, compare, swap)) \
	CALL(T, atomic_fetch_add, ATOMIC_FETCH_AND_ADD, (, uint32_t rkey, uint64_t address, uint64_t add), (, rkey, address, add), \
	     build_atomic(qp, T, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, add, 0))

#define QUICK_CALLS(CALL) \
	REMOTE_CALLS(CALL, CONNECTED) REMOTE_CALLS(CALL, XRC) \
	MESSAGE_CALLS(CALL, DATAGRAM) COMMON_CALLS(CALL, ETHERNET)

#define UNWRAP(...) __VA_ARGS__

#define DEFINE_CALL(T, name, opcode, parameters, arguments, attempt) \
	static void name##_##T(struct ibv_qp_ex *qp UNWRAP parameters) \
	{ \
		if (unlikely(!(attempt))) \
			batch_##name(qp UNWRAP arguments); \
	}

#define OFFER_CAREFUL(T, name, opcode, parameters, arguments, attempt) \
	qp->wr_##name = batch_##name;

#define OFFER_QUICK(T, name, opcode, parameters, arguments, attempt) \
	qp->wr_##name = suits(sq, T, OPCODE_BIT(opcode)) ? name##_##T : qp->wr_##name;
/* clang-format on */

QUICK_CALLS(DEFINE_CALL)

static bool suits(const struct sq *sq, enum transport transport, uint32_t opcode_bit)
{
	return sq->transport == transport && sq->opcodes & opcode_bit;
}

/* Every call is there on every QP. One that does not suit it is refused by the careful path. */
/* NOLINTNEXTLINE(readability-function-*): it is long only once the lists are expanded. */
void WITH_ISA(offer_builders)(struct ibv_qp_ex *qp)
{
	const struct sq *sq = sq_of_ex(qp);

	qp->wr_start = start;
	qp->wr_complete = complete;
	qp->wr_abort = batch_abort;
	qp->wr_set_ud_addr = set_ud_addr;
	qp->wr_set_xrc_srqn = set_xrc_srqn;
	qp->wr_send_tso = send_tso;
	qp->wr_bind_mw = bind_mw;
	qp->wr_local_inv = local_inv;
	REMOTE_CALLS(OFFER_CAREFUL, CONNECTED)
	QUICK_CALLS(OFFER_QUICK)
}
