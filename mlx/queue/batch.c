#include "mlx/queue/batch.h"

#include "mlx/base/explain.h"

#define AWAITS_DATA (AWAITS_PAYLOAD | AWAITS_RESULT_BUFFER)
#define AWAITS_SETTERS (AWAITS_ADDRESS | AWAITS_DATA | AWAITS_KEY_SETTERS)

void batch_fail(struct sq *sq, int error)
{
	if (error == ENOMEM &&
	    (sq->head - sq->batch.start) / ONE_REQUEST == sq->capacity / ONE_REQUEST)
		explain(LOG_ERRORS,
			"QP %#x: a batch has more requests than max_send_wr, %u, and can never fit; call ibv_wr_complete sooner",
			sq->qp->qp_num, sq->capacity / ONE_REQUEST);
	sq->batch.error = error;
	sq->batch.payload = NULL;
	sq->obstacles = (sq->obstacles & ~AWAITS_SETTERS) | BATCH_FAILED;
}

static const char *destination_setter(enum transport transport)
{
	if (transport == DYNAMIC)
		return "mlx5dv_wr_set_dc_addr";
	return transport == XRC ? "ibv_wr_set_xrc_srqn" : "ibv_wr_set_ud_addr";
}

bool batch_sound_so_far(struct sq *sq)
{
	if (sq->obstacles & AWAITS_ADDRESS)
		batch_fail(sq, invalid("QP %#x: a request has no destination; call %s",
				       sq->qp->qp_num, destination_setter(sq->transport)));
	else if (sq->obstacles & AWAITS_DATA)
		batch_fail(sq,
			   invalid("QP %#x: a request has no data; call ibv_wr_set_sge or the like",
				   sq->qp->qp_num));
	else if (sq->obstacles & AWAITS_KEY_SETTERS)
		batch_fail(
			sq,
			invalid("QP %#x: a key's configuration got fewer setters than its num_setters",
				sq->qp->qp_num));
	return !(sq->obstacles & BATCH_FAILED);
}

void batch_build(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	unsigned int opcode = wr->opcode;
	struct sq *sq = sq_of(&qp->qp_base);
	uint32_t start = sq->head;
	int error;

	if (!batch_sound_so_far(sq))
		return;
	error = request_append_header(sq, wr);
	if (error) {
		batch_fail(sq, error);
		return;
	}
	sq->batch.last = sq_wqe_at(sq, start);
	sq->batch.payload = NULL;
	if (changes_a_key(opcode))
		return;
	sq->obstacles |= awaited_after(sq->transport, opcode);
	if (!is_atomic(opcode) && opcode != IBV_WR_TSO)
		sq->batch.payload = sq->batch.last + wqe_units(sq->batch.last);
}

static void build_transfer(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
			   uint64_t address, __be32 immediate)
{
	struct ibv_send_wr wr;

	wr.wr.rdma.rkey = rkey;
	wr.wr.rdma.remote_addr = address;
	wr.imm_data = immediate;
	batch_describe(qp, opcode, &wr);
	batch_build(qp, &wr);
}

void batch_send(struct ibv_qp_ex *qp)
{
	build_transfer(qp, IBV_WR_SEND, 0, 0, 0);
}

void batch_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	build_transfer(qp, IBV_WR_SEND_WITH_IMM, 0, 0, immediate);
}

/* A request keeps the key to invalidate where others have their immediate. */
void batch_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	build_transfer(qp, IBV_WR_SEND_WITH_INV, 0, 0, (FORCE __be32)rkey);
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
	wr.imm_data = 0;
	batch_describe(qp, opcode, &wr);
	batch_build(qp, &wr);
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

/* Takes the last WQE off the queue, and appends it again with its payload. */
static void set_payload(struct ibv_qp_ex *qp, const struct payload *payload)
{
	struct sq *sq = sq_of(&qp->qp_base);
	struct staging staging;
	union unit *wqe;
	int error;

	if (sq->obstacles & BATCH_FAILED)
		return;
	if (!sq->batch.payload && !(sq->obstacles & AWAITS_DATA)) {
		batch_fail(sq, invalid("QP %#x: data was set with no request that awaits any",
				       sq->qp->qp_num));
		return;
	}
	sq->head -= cursor_after(0, wqe_units(sq->batch.last));
	wqe = sq_building_site(sq, &staging);
	if (wqe == staging.units)
		sq_read_wqe(sq, sq->head, &staging);
	error = request_add_payload(sq, wqe, payload)
			?: sq_append(sq, wqe, sq_record_at(sq, sq->head)->wr_id);
	if (error) {
		batch_fail(sq, error);
		return;
	}
	sq->batch.payload = NULL;
	sq->obstacles &= ~AWAITS_DATA;
	if (payload->inlined)
		sq->batch.end_of_inline = sq->head;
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
			invalid("QP %#x: a destination is null, or was set with no request that awaits one",
				sq->qp->qp_num));
}

void batch_abort(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of(&qp->qp_base);

	sq->head = sq->batch.start;
	sq->obstacles = sq->batch.obstacles_at_start;
	sq->batch.end_of_inline = sq->head;
	lock_release(&sq->lock);
}

int batch_complete(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of(&qp->qp_base);
	int error;

	if (!batch_sound_so_far(sq)) {
		error = sq->batch.error;
		batch_abort(qp);
		return error;
	}
	if (sq->head != sq->batch.start)
		sq_publish(sq, sq->batch.start, sq->batch.last,
			   sq->batch.end_of_inline == sq->head);
	lock_release(&sq->lock);
	return 0;
}
