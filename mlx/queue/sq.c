#include "mlx/queue/sq.h"

#include "mlx/base/explain.h"
#include "mlx/queue/request.h"

#define LARGEST_WQE (WQE_MOST_UNITS + 1)

static uint8_t control_flags(unsigned int flags)
{
	return (flags & IBV_SEND_FENCE ? MLX5_WQE_CTRL_FENCE : 0) |
	       (flags & IBV_SEND_SIGNALED ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
	       (flags & IBV_SEND_SOLICITED ? MLX5_WQE_CTRL_SOLICITED : 0);
}

void sq_init(struct sq *sq, const struct ibv_qp *qp, const struct sq_shape *shape,
	     bool one_at_a_time)
{
	lock_init(&sq->lock, one_at_a_time);
	sq->qp = qp;
	sq->transport = shape->transport;
	sq->opcodes = shape->opcodes;
	sq->most_sges = shape->most_sges;
	sq->most_inline = shape->most_inline;
	sq->most_units = shape->most_units;
	sq->most_tso_header = shape->most_tso_header;
	sq->frame_header_size = shape->frame_header_size;
	sq->refused_flags = IBV_SEND_IP_CSUM;
	for (unsigned int flags = 0; flags <= QUEUE_FLAGS; flags++)
		sq->flag_bytes[flags] =
			control_flags(flags | (shape->signal_all ? IBV_SEND_SIGNALED : 0));
	sq->obstacles = shape->signatures ? SIGNATURES : 0;
}

/* The quick path checks one bound for all its opcodes, so it gets what suits the longest header. */
static void set_quick_limits(struct sq *sq)
{
	unsigned int opcode = first_quick_opcode(sq->transport);
	unsigned int room = sq->most_units - header_units(sq, sq->transport, opcode);

	while (sq->most_sges && sq->transport < UNDERLAY && opcode < QUICK_OPCODES_END &&
	       sq->opcodes >> opcode & 1) {
		sq->quick_opcodes++;
		opcode++;
	}
	sq->quick_sges = smaller(sq->most_sges, room);
	sq->quick_inline = smaller(sq->most_inline, room * UNIT_SIZE - INLINE_COUNT_SIZE);
}

void sq_attach(struct sq *sq, const struct sq_shape *shape, void *ring, __be32 *record,
	       struct doorbell *doorbell)
{
	sq->ring = ring;
	sq->ring_end = sq->ring + (size_t)shape->blocks * UNITS_PER_BLOCK;
	sq->record = record;
	sq->doorbell = doorbell;
	sq->identity = CONTROL_QUEUE(sq->qp->qp_num);
	sq->capacity = shape->requests * ONE_REQUEST + shape->blocks;
	sq->block_mask = shape->blocks - 1;
	sq->inline_flame_blocks =
		smaller(doorbell->half_size / BLOCK_SIZE, blocks_for(LARGEST_WQE));
	sq->flame_blocks = shape->flame_without_inline ? sq->inline_flame_blocks : 0;
	set_quick_limits(sq);
}

void sq_open(struct sq *sq)
{
	if (!sq->capacity || atomic_load(&sq->ready))
		return;
	atomic_store(&sq->limit, sq->capacity);
	atomic_store(&sq->ready, true);
}

void sq_reset(struct sq *sq)
{
	bool seized = lock_seize(&sq->lock);

	atomic_store(&sq->ready, false);
	atomic_store(&sq->limit, 0);
	sq->head = 0;
	sq->head_when_last_full = 0;
	sq->batch.start = 0;
	sq->batch.end_of_inline = 0;
	sq->obstacles &= ~FENCE_DUE;
	if (sq->record)
		*sq->record = 0;
	if (seized)
		lock_release(&sq->lock);
}

union unit *sq_building_site(struct sq *sq, struct staging *staging)
{
	if (sq_overflow(sq, cursor_after(sq->head, LARGEST_WQE)) ||
	    sq_wraps(sq, sq->head, LARGEST_WQE))
		return staging->units;
	return sq_wqe_at(sq, sq->head);
}

static bool stuck(struct sq *sq, uint32_t end)
{
	uint32_t limit = atomic_load(&sq->limit);

	if (!((limit - end) & CURSOR_SIGNS) || sq->qp->state == IBV_QPS_ERR)
		return false;
	for (uint32_t at = limit - sq->capacity; at != sq->head; at = sq_record_at(sq, at)->end)
		if (sq_wqe_at(sq, at)->control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
			return false;
	return true;
}

static int refuse_full(struct sq *sq, uint32_t end)
{
	if ((uint16_t)(end - sq->head) > sq->block_mask + 1)
		return invalid(
			"QP %#x: the request is larger than the whole send queue; name its operation in send_ops_flags",
			sq->qp->qp_num);
	/* Callers spin on a full queue, so look at each filling once. Tag lists signal elsewhere.
	 */
	if (sq->head_when_last_full != sq->head && sq->opcodes && stuck(sq, end))
		explain(LOG_ERRORS,
			"QP %#x: the send queue (max_send_wr %u) is full of unsignalled requests and can never drain; set IBV_SEND_SIGNALED on some",
			sq->qp->qp_num, sq->capacity / ONE_REQUEST);
	sq->head_when_last_full = sq->head;
	return ENOMEM;
}

int sq_append(struct sq *sq, const union unit *wqe, uint64_t wr_id)
{
	unsigned int units = wqe_units(wqe);
	uint32_t end = cursor_after(sq->head, units);

	if (sq_overflow(sq, end))
		return refuse_full(sq, end);
	if (wqe != sq_wqe_at(sq, sq->head))
		for (size_t i = 0; i < blocks_for(units); i++)
			memcpy(sq_wqe_at(sq, sq->head + i), wqe + i * UNITS_PER_BLOCK, BLOCK_SIZE);
	if (sq->raw_marks)
		sq->raw_marks[sq->head & sq->block_mask] = false;
	sq_advance(sq, units, wr_id);
	return 0;
}

union unit *sq_read_wqe(const struct sq *sq, uint32_t cursor, struct staging *staging)
{
	size_t units = smaller(wqe_units(sq_wqe_at(sq, cursor)), WQE_MOST_UNITS);
	size_t i = 0;

	do
		memcpy(staging->units + i * UNITS_PER_BLOCK, sq_wqe_at(sq, cursor + i), BLOCK_SIZE);
	while (++i < blocks_for(units));
	return staging->units;
}

int sq_refuse_unready(const struct sq *sq)
{
	if (!sq->capacity)
		return invalid("QP %#x has no send queue: it was created with max_send_wr 0",
			       sq->qp->qp_num);
	return invalid("QP %#x cannot send before it has reached the RTS state", sq->qp->qp_num);
}

void sq_sign(struct sq *sq, uint32_t cursor)
{
	for (; cursor != sq->head; cursor = sq_record_at(sq, cursor)->end) {
		struct staging staging;
		const union unit *wqe = sq_read_wqe(sq, cursor, &staging);

		sq_wqe_at(sq, cursor)->control.signature =
			~xor_of_bytes(wqe, (size_t)wqe_units(wqe) * UNIT_SIZE);
	}
}
