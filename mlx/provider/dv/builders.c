#include "mlx/provider/dv/builders.h"

#include "mlx/provider/dv/capabilities.h"

#define COPY_MODIFIER CONTROL_MODIFIER(1) /* makes MLX5_OPCODE_MMO a plain copy */
#define NOTES_SIZE 64

bool builder_may_start(struct sq *sq)
{
	if (batch_sound_so_far(sq) && !atomic_load_explicit(&sq->ready, memory_order_acquire))
		batch_fail(sq, sq_refuse_unready(sq));
	return !(sq->obstacles & BATCH_FAILED);
}

void builder_put_control(const struct qp *qp, union unit *wqe, uint64_t shape, uint32_t immediate)
{
	put_control(wqe, sq_control(&qp->sq, qp->sq.head.cursor, shape, qp->verbs.ex.wr_flags,
				    htobe32(immediate)));
}

bool builder_append(struct sq *sq, const union unit *wqe, uint64_t wr_id)
{
	uint32_t start = sq->head.cursor;
	int error = sq_append(sq, wqe, wr_id);

	if (error) {
		batch_fail(sq, error);
		return false;
	}
	sq->batch.last = sq_wqe_at(sq, start);
	return true;
}

static void set_dc_addr_stream(struct mlx5dv_qp_ex *calls, struct ibv_ah *ah, uint32_t target,
			       uint64_t access_key, uint16_t stream)
{
	struct sq *sq = &builders_of(calls)->qp->sq;
	union unit *at = take_destination(sq, ah && sq->transport == DYNAMIC);

	if (!at)
		return;
	put_datagram(at, path_of(ah), target, 0);
	at->wide[0] = htobe64(access_key);
	sq->batch.last->control.dci_stream_channel_id = htobe16(stream);
}

static void set_dc_addr(struct mlx5dv_qp_ex *calls, struct ibv_ah *ah, uint32_t target,
			uint64_t access_key)
{
	set_dc_addr_stream(calls, ah, target, access_key, 0);
}

static int check_copy(const struct builders *builders, size_t length)
{
	uint32_t qp = builders->qp->verbs.ibv.qp_num;

	if (!builders->notes_region)
		return note_invalid(
			"QP %#x cannot copy: it was created without MLX5DV_QP_EX_WITH_MEMCPY", qp);
	if (!length || length > builders->longest_copy)
		return note_invalid(
			"QP %#x: a copy's length is %zu; it must be from 1 to max_wr_memcpy_length, %" PRIu64,
			qp, length, builders->longest_copy);
	return 0;
}

static void copy(struct mlx5dv_qp_ex *calls, uint32_t to_key, uint64_t to, uint32_t from_key,
		 uint64_t from, size_t length)
{
	const struct builders *builders = builders_of(calls);
	struct qp *qp = builders->qp;
	union unit wqe[UNITS_PER_BLOCK];
	/* This is the one place where a count of zero is meant, as 2 GiB. */
	uint32_t count = length & SEGMENT_MOST_BYTES;
	int error;

	if (!builder_may_start(&qp->sq))
		return;
	error = check_copy(builders, length);
	if (error) {
		batch_fail(&qp->sq, error);
		return;
	}
	builder_put_control(qp, wqe, COPY_MODIFIER + SHAPE(MMO, UNITS_PER_BLOCK), 0);
	put_pointer(wqe + 1, (uintptr_t)builders->notes.address, 0, builders->notes_region->lkey);
	put_pointer(wqe + 2, from, count, from_key);
	put_pointer(wqe + 3, to, count, to_key);
	builder_append(&qp->sq, wqe, qp->verbs.ex.wr_id);
}

static int check_raw(const struct sq *sq, const union unit *wqe)
{
	if (!sq->raw_marks)
		return note_invalid(
			"QP %#x takes no raw WQE: it was created without MLX5DV_QP_EX_WITH_RAW_WQE",
			sq->qp->qp_num);
	if (!wqe || !wqe_units(wqe) || wqe_units(wqe) > sq->most_units)
		return note_invalid(
			"QP %#x: a raw WQE is null, or its size (ds) is not from 1 to %u",
			sq->qp->qp_num, sq->most_units);
	return 0;
}

/* All of it is the caller's but its index. That includes any fence after a key change. */
static void raw_wqe(struct mlx5dv_qp_ex *calls, const void *given)
{
	struct qp *qp = builders_of(calls)->qp;
	struct sq *sq = &qp->sq;
	struct staging staging;
	union unit *wqe;
	uint32_t start;
	int error;

	if (!builder_may_start(sq))
		return;
	error = check_raw(sq, given);
	if (error) {
		batch_fail(sq, error);
		return;
	}
	start = sq->head.cursor;
	wqe = sq_building_site(sq, &staging);
	memcpy(wqe, given, (size_t)wqe_units(given) * UNIT_SIZE);
	wqe->wide[0] = htobe64((be64toh(wqe->wide[0]) & ~CONTROL_INDEX(UINT16_MAX)) +
			       CONTROL_INDEX(start));
	if (builder_append(sq, wqe, qp->verbs.ex.wr_id))
		sq->raw_marks[start & sq->block_mask] = true;
}

static void release(struct extension *extension)
{
	struct builders *builders = container_of(extension, struct builders, extension);

	if (builders->notes_region)
		ibv_dereg_mr(builders->notes_region);
	if (builders->notes.chunk)
		dma_free(&builders->notes);
	free(builders->raw_marks);
	free_queue(builders);
}

/* Returns null if out of memory. */
static struct builders *find_builders(struct qp *qp)
{
	struct extension *extension = qp->extension;
	struct builders *builders;

	if (!extension) {
		builders = alloc_queue(sizeof(*builders), 0);
		if (!builders)
			return NULL;
		builders->extension.release = release;
		builders->qp = qp;
		builders->calls.wr_set_dc_addr = set_dc_addr;
		builders->calls.wr_set_dc_addr_stream = set_dc_addr_stream;
		builders->calls.wr_memcpy = copy;
		builders->calls.wr_raw_wqe = raw_wqe;
		offer_key_builders(&builders->calls);
		extension = extension_attach(&qp->extension, &builders->extension);
	}
	return container_of(extension, struct builders, extension);
}

static int prepare_copies(struct builders *builders)
{
	struct ibv_qp *qp = &builders->qp->verbs.ibv;
	int error = dma_alloc(&context_of(qp->context)->memory.pools->doorbell_records, NOTES_SIZE,
			      &builders->notes);

	if (error)
		return error;
	builders->longest_copy = longest_copy(qp->context);
	builders->qp->needs_copy_engine = firmware_capability(qp->context, cmd_hca_cap_dma_mmo_qp);
	builders->notes_region =
		ibv_reg_mr(qp->pd, builders->notes.address, NOTES_SIZE, IBV_ACCESS_LOCAL_WRITE);
	return builders->notes_region ? 0 : errno;
}

/* A raw WQE's completion has an opcode of its own, which neither quick path would keep track of. */
static int prepare_raw_wqes(struct builders *builders)
{
	struct qp *qp = builders->qp;

	builders->raw_marks = calloc((size_t)qp->sq.block_mask + 1, sizeof(bool));
	if (!builders->raw_marks)
		return ENOMEM;
	qp->sq.raw_marks = builders->raw_marks;
	sq_obstruct(&qp->sq, RAW_WQES);
	directory_divert(&context_of(qp->verbs.ibv.context)->directory, qp->user_index);
	return 0;
}

int builders_prepare(struct qp *qp, uint64_t operations)
{
	struct builders *builders = find_builders(qp);
	int error = builders ? 0 : ENOMEM;

	if (!error && operations & MLX5DV_QP_EX_WITH_MEMCPY)
		error = prepare_copies(builders);
	if (!error && operations & MLX5DV_QP_EX_WITH_RAW_WQE && qp->sq.capacity)
		error = prepare_raw_wqes(builders);
	return error;
}

EXPORTED struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
	/* Healthy programs pass null for a DC target, so that is not explained as an error. */
	int error = qp ? check_context(qp->qp_base.context)
		       : unsupported("a QP without send_ops_flags has no builders");
	struct builders *builders;

	if (error)
		return null_with_errno(error);
	builders = find_builders(qp_of(&qp->qp_base));
	return builders ? &builders->calls : NULL;
}
