/*
 * ibv_wr_start, the builders and ibv_wr_complete. A builder appends a WQE with room for one
 * pointer, which setters.c fills. What a call declines goes to its namesake in queue/batch.h.
 */
#include "mlx/provider/base/detectors.h"
#include "mlx/provider/path/append.h"
#include "mlx/provider/path/sender.h"
#include "mlx/provider/queue/batch.h"
#include "mlx/provider/queue/publish.h"

static OUT_OF_LINE void start_unbiased(struct sq *sq)
{
	lock_acquire_unbiased(&sq->lock, UNTIL_CLOSED);
	sq->batch.start = sq->head;
}

static void start(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	if (likely(lock_try_as_owner(&sq->lock, UNTIL_CLOSED)))
		sq->batch.start = sq->head;
	else
		start_unbiased(sq);
}

static int complete(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	if (unlikely(sq->obstacles))
		return batch_complete(qp);
	if (unlikely(sq->doorbell->shared))
		return sq_end_post(sq, 0);
	ring_for_batch(sq);
	lock_release(&sq->lock);
	return 0;
}

INLINE void await_setters(struct sq *sq, union unit *wqe, size_t header, uint32_t room_for)
{
	sq->batch.last = wqe;
	sq->batch.header_size = header;
	sq->obstacles = awaited_after_builder(TRANSPORT) | room_for;
}

INLINE uint32_t room_left_by(unsigned int opcode)
{
	if (is_atomic(opcode))
		return ROOM_FOR_RESULT;
	return opcode == IBV_WR_RDMA_READ ? ROOM_FOR_POINTERS : ROOM_FOR_POINTERS | ROOM_FOR_BYTES;
}

/* Returns where the operation's segments go, or null to decline. */
INLINE union unit *open_wqe(struct ibv_qp_ex *qp, unsigned int opcode, __be32 immediate)
{
	struct sq *sq = sq_of_ex(qp);
	size_t header = header_size(opcode);
	struct site site;

	if (unlikely(sq->obstacles) || port_refuses(sq, qp->wr_flags))
		return NULL;
	site = sq_claim(sq, sq->head.cursor, blocks_for(header / UNIT_SIZE + 1), &qp->wr_id);
	if (unlikely(!site.wqe))
		return NULL;
	put_request_control(sq, site.wqe, site.start, opcode, TRANSPORT_UNITS + 1, qp->wr_flags,
			    immediate);
	sq->head.whole = site.end;
	await_setters(sq, site.wqe, header, room_left_by(opcode));
	if (transport_is(ETHERNET))
		put_ethernet(site.wqe + 1, qp->wr_flags & IBV_SEND_IP_CSUM, FRAME_HEADER, 0);
	return site.wqe + 1 + TRANSPORT_UNITS;
}

INLINE bool build_remote(struct ibv_qp_ex *qp, unsigned int opcode, uint32_t rkey, uint64_t address,
			 __be32 immediate)
{
	union unit *at = open_wqe(qp, opcode, immediate);

	if (likely(at))
		put_remote(at, address, rkey);
	return at;
}

INLINE bool build_atomic(struct ibv_qp_ex *qp, unsigned int opcode, uint32_t rkey, uint64_t address,
			 uint64_t compare_or_add, uint64_t swap)
{
	union unit *at = open_wqe(qp, opcode, 0);

	if (likely(at))
		put_atomic_operation(at, opcode, address, rkey, compare_or_add, swap);
	return at;
}

INLINE bool build_key_change(struct sq *sq, const struct ibv_send_wr *wr)
{
	struct site site =
		unlikely(sq->obstacles) ? NO_SITE : append_key_change(sq, wr, wr->opcode);

	if (likely(site.wqe))
		sq->batch.last = site.wqe;
	return site.wqe;
}

static void send_plain(struct ibv_qp_ex *qp)
{
	if (unlikely(!open_wqe(qp, IBV_WR_SEND, 0)))
		batch_send(qp);
}

static void send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	if (unlikely(!open_wqe(qp, IBV_WR_SEND_WITH_IMM, immediate)))
		batch_send_imm(qp, immediate);
}

static void send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	if (unlikely(!open_wqe(qp, IBV_WR_SEND_WITH_INV, htobe32(rkey))))
		batch_send_inv(qp, rkey);
}

static void rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	if (unlikely(!build_remote(qp, IBV_WR_RDMA_WRITE, rkey, address, 0)))
		batch_rdma_write(qp, rkey, address);
}

static void rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 immediate)
{
	if (unlikely(!build_remote(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address, immediate)))
		batch_rdma_write_imm(qp, rkey, address, immediate);
}

static void rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	if (unlikely(!build_remote(qp, IBV_WR_RDMA_READ, rkey, address, 0)))
		batch_rdma_read(qp, rkey, address);
}

static void compare_and_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			     uint64_t compare, uint64_t swap)
{
	if (unlikely(!build_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, compare, swap)))
		batch_atomic_cmp_swp(qp, rkey, address, compare, swap);
}

static void fetch_and_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	if (unlikely(!build_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, add, 0)))
		batch_atomic_fetch_add(qp, rkey, address, add);
}

static void bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		    const struct ibv_mw_bind_info *range)
{
	struct ibv_send_wr wr;

	if (likely(range)) {
		batch_describe_bind(qp, mw, rkey, range, &wr);
		if (likely(build_key_change(sq_of_ex(qp), &wr)))
			return;
	}
	batch_bind_mw(qp, mw, rkey, range);
}

static void local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct ibv_send_wr wr;

	batch_describe(qp, IBV_WR_LOCAL_INV, as_immediate(rkey), &wr);
	if (unlikely(!build_key_change(sq_of_ex(qp), &wr)))
		batch_local_inv(qp, rkey);
}

static void send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss)
{
	struct sq *sq = sq_of_ex(qp);
	struct site site;
	struct ibv_send_wr wr;

	batch_describe_tso(qp, header, size, mss, &wr);
	site = unlikely(sq->obstacles) ? NO_SITE : append_segmentation(sq, &wr);
	if (likely(site.wqe))
		await_setters(sq, site.wqe, segmentation_size(&wr), ROOM_FOR_TSO_DATA);
	else
		batch_send_tso(qp, header, size, mss);
}

/* The careful path's builders stay wherever the QP lacks the opcode, and refuse it. */
void WITH_SENDER(offer_builders)(struct ibv_qp_ex *qp)
{
	batch_offer(qp);
	WITH_SENDER(offer_setters)(qp);
	qp->wr_start = start;
	qp->wr_complete = has_race_detector() ? batch_complete : complete;
	qp->wr_send = send_plain;
	if (transport_is(ETHERNET))
		qp->wr_send_tso = send_tso;
	else
		qp->wr_send_imm = send_imm;
	if (!REMOTE_ACCESS)
		return;
	qp->wr_send_inv = send_inv;
	qp->wr_rdma_write = rdma_write;
	qp->wr_rdma_write_imm = rdma_write_imm;
	qp->wr_bind_mw = bind_mw;
	qp->wr_local_inv = local_inv;
	if (sq_of_ex(qp)->opcodes & OPCODE_BIT(RDMA_READ))
		qp->wr_rdma_read = rdma_read;
	if (sq_of_ex(qp)->opcodes & OPCODE_BIT(ATOMIC_CMP_AND_SWP)) {
		qp->wr_atomic_cmp_swp = compare_and_swap;
		qp->wr_atomic_fetch_add = fetch_and_add;
	}
}
