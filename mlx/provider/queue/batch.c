#include "mlx/provider/queue/batch.h"

#include "mlx/provider/base/detectors.h"
#include "mlx/provider/base/explain.h"

void batch_fail(struct sq *sq, int error)
{
	if (error == ENOMEM &&
	    (sq->head.cursor - sq->batch.start.cursor) / ONE_REQUEST == sq->capacity / ONE_REQUEST)
		note(LOG_ERRORS,
		     "QP %#x: a batch has more requests than max_send_wr, %u, and can never fit; call ibv_wr_complete sooner",
		     sq->qp->qp_num, sq->capacity / ONE_REQUEST);
	sq->batch.error = error;
	sq->obstacles = (sq->obstacles & ~AWAITS_SETTERS) | BATCH_FAILED;
}

static const char *destination_setter(enum transport transport)
{
	if (transport == DYNAMIC)
		return "mlx5dv_wr_set_dc_addr";
	return transport == XRC ? "ibv_wr_set_xrc_srqn" : "ibv_wr_set_ud_addr";
}

static bool lacks_data(const struct sq *sq)
{
	return sq->obstacles & AWAITS_DATA &&
	       (sq->transport == ETHERNET || fetches_old_value(wqe_opcode(sq->batch.last)));
}

bool batch_sound_so_far(struct sq *sq)
{
	if (sq->obstacles & ROOM_FOR_DATA)
		batch_take_back_room(sq);
	if (sq->obstacles & AWAITS_ADDRESS)
		batch_fail(sq, note_invalid("QP %#x: a request has no destination; call %s",
					    sq->qp->qp_num, destination_setter(sq->transport)));
	else if (lacks_data(sq))
		batch_fail(sq,
			   note_invalid(
				   "QP %#x: a request has no data; call ibv_wr_set_sge or the like",
				   sq->qp->qp_num));
	else if (sq->obstacles & AWAITS_KEY_SETTERS)
		batch_fail(
			sq,
			note_invalid(
				"QP %#x: a key's configuration got fewer setters than its num_setters",
				sq->qp->qp_num));
	sq->obstacles &= ~AWAITS_DATA;
	return !(sq->obstacles & BATCH_FAILED);
}

static void build(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	struct sq *sq = sq_of_ex(qp);
	union unit *wqe;
	int error;

	if (!batch_sound_so_far(sq))
		return;
	wqe = sq_wqe_at(sq, sq->head.cursor);
	error = request_append_header(sq, wr);
	if (error) {
		batch_fail(sq, error);
		return;
	}
	sq->batch.last = wqe;
	if (!changes_a_key(wr->opcode))
		sq->obstacles |= awaited_after_builder(sq->transport);
}

static void build_transfer(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
			   uint64_t address, __be32 immediate)
{
	struct ibv_send_wr wr;

	batch_describe(qp, opcode, immediate, &wr);
	wr.wr.rdma.rkey = rkey;
	wr.wr.rdma.remote_addr = address;
	build(qp, &wr);
}

void batch_send(struct ibv_qp_ex *qp)
{
	build_transfer(qp, IBV_WR_SEND, 0, 0, 0);
}

void batch_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	build_transfer(qp, IBV_WR_SEND_WITH_IMM, 0, 0, immediate);
}

void batch_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	build_transfer(qp, IBV_WR_SEND_WITH_INV, 0, 0, as_immediate(rkey));
}

void batch_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	build_transfer(qp, IBV_WR_RDMA_WRITE, rkey, address, 0);
}

void batch_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 immediate)
{
	build_transfer(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, address, immediate);
}

void batch_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	build_transfer(qp, IBV_WR_RDMA_READ, rkey, address, 0);
}

static void build_atomic(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
			 uint64_t address, uint64_t compare_or_add, uint64_t swap)
{
	struct ibv_send_wr wr;

	wr.wr.atomic.rkey = rkey;
	wr.wr.atomic.remote_addr = address;
	wr.wr.atomic.compare_add = compare_or_add;
	wr.wr.atomic.swap = swap;
	batch_describe(qp, opcode, 0, &wr);
	build(qp, &wr);
}

void batch_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t compare,
			  uint64_t swap)
{
	build_atomic(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, compare, swap);
}

void batch_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	build_atomic(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, add, 0);
}

void batch_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t header_size, uint16_t mss)
{
	struct ibv_send_wr wr;

	batch_describe_tso(qp, header, header_size, mss, &wr);
	build(qp, &wr);
}

void batch_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		   const struct ibv_mw_bind_info *range)
{
	struct ibv_send_wr wr;

	/* Without a range this is refused like a bind without a window. */
	batch_describe_bind(qp, range ? mw : NULL, rkey, range ?: &(struct ibv_mw_bind_info){ 0 },
			    &wr);
	build(qp, &wr);
}

void batch_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	build_transfer(qp, IBV_WR_LOCAL_INV, 0, 0, as_immediate(rkey));
}

/* Takes the last WQE off the queue, and appends it again with its payload. */
static void set_payload(struct ibv_qp_ex *qp, const struct payload *payload)
{
	struct sq *sq = sq_of_ex(qp);
	struct staging staging;
	union unit *wqe;
	int error;

	if (sq->obstacles & BATCH_FAILED)
		return;
	if (!(sq->obstacles & AWAITS_DATA)) {
		batch_fail(sq, note_invalid("QP %#x: data was set with no request that awaits any",
					    sq->qp->qp_num));
		return;
	}
	if (sq->obstacles & ROOM_FOR_DATA)
		batch_take_back_room(sq);
	sq->head.whole = batch_start_of_last(sq);
	wqe = sq_building_site(sq, &staging);
	if (wqe == staging.units)
		sq_read_wqe(sq, sq->head.cursor, &staging);
	error = request_add_payload(sq, wqe, payload)
			?: sq_append(sq, wqe, sq_record_at(sq, sq->head.cursor)->wr_id);
	if (error) {
		batch_fail(sq, error);
		return;
	}
	sq->obstacles &= ~AWAITS_DATA;
	if (payload->inlined)
		sq->batch.end_of_inline = sq->head.cursor;
}

void batch_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	const struct ibv_sge sge = { address, length, lkey };

	set_payload(qp, &(struct payload){ .sges = &sge, .count = 1, .any_count = true });
}

void batch_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
	set_payload(qp, &(struct payload){ .sges = sges, .count = count });
}

void batch_set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length)
{
	batch_set_inline_data_list(qp, 1, &(struct ibv_data_buf){ address, length });
}

void batch_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				const struct ibv_data_buf *buffers)
{
	set_payload(qp, &(struct payload){ .buffers = buffers,
					   .count = count,
					   .inlined = true,
					   .any_count = true });
}

void batch_refuse_destination(struct sq *sq)
{
	if (!(sq->obstacles & BATCH_FAILED))
		batch_fail(
			sq,
			note_invalid(
				"QP %#x: a destination is null, or was set with no request that awaits one",
				sq->qp->qp_num));
}

static void set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_number, uint32_t qkey)
{
	(void)ah, (void)qp_number, (void)qkey;
	batch_refuse_destination(sq_of_ex(qp));
}

static void set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srq_number)
{
	(void)srq_number;
	batch_refuse_destination(sq_of_ex(qp));
}

static int drop_batch(struct sq *sq, int error)
{
	sq->head = sq->batch.start;
	sq->obstacles &= ~(AWAITS_SETTERS | BATCH_FAILED);
	sq->batch.end_of_inline = sq->head.cursor;
	return sq_end_post(sq, error);
}

static void abort_batch(struct ibv_qp_ex *qp)
{
	detector_release(&sq_of_ex(qp)->lock);
	after_telling(drop_batch(sq_of_ex(qp), 0));
}

int batch_complete(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of_ex(qp);

	detector_release(&sq->lock);
	return batch_sound_so_far(sq) ? sq_end_post(sq, 0) : drop_batch(sq, sq->batch.error);
}

void batch_offer(struct ibv_qp_ex *qp)
{
	qp->wr_send = batch_send;
	qp->wr_send_imm = batch_send_imm;
	qp->wr_send_inv = batch_send_inv;
	qp->wr_rdma_write = batch_rdma_write;
	qp->wr_rdma_write_imm = batch_rdma_write_imm;
	qp->wr_rdma_read = batch_rdma_read;
	qp->wr_atomic_cmp_swp = batch_atomic_cmp_swp;
	qp->wr_atomic_fetch_add = batch_atomic_fetch_add;
	qp->wr_send_tso = batch_send_tso;
	qp->wr_bind_mw = batch_bind_mw;
	qp->wr_local_inv = batch_local_inv;
	qp->wr_set_ud_addr = set_ud_addr;
	qp->wr_set_xrc_srqn = set_xrc_srqn;
	qp->wr_abort = abort_batch;
}
