#include "mlx/provider/queue/sq.h"

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/publish.h"
#include "mlx/provider/queue/request.h"

#define MOST_WQE_BLOCKS blocks_for(WQE_MOST_UNITS)

static uint8_t control_flags(unsigned int flags)
{
	/* The caller's own fence waits for a key change too. */
	uint8_t due = flags & AFTER_KEY_CHANGE ? MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE : 0;

	return (flags & IBV_SEND_FENCE ? MLX5_WQE_CTRL_FENCE : due) |
	       (flags & IBV_SEND_SIGNALED ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
	       (flags & IBV_SEND_SOLICITED ? MLX5_WQE_CTRL_SOLICITED : 0);
}

void sq_init(struct sq *sq, const struct ibv_qp *qp, const struct sq_shape *shape,
	     bool one_at_a_time)
{
	/* An empty batch looks at the doorbell even of a queue that takes nothing. */
	static struct doorbell never_rung;

	lock_init(&sq->lock, one_at_a_time);
	sq->doorbell = &never_rung;
	sq->qp = qp;
	sq->transport = shape->transport;
	sq->opcodes = shape->opcodes;
	sq->most_sges = shape->most_sges;
	sq->most_inline = shape->most_inline;
	sq->most_units = shape->most_units;
	sq->most_tso_header = shape->most_tso_header;
	sq->frame_header_size = shape->frame_header_size;
	sq->refused_flags = IBV_SEND_IP_CSUM;
	for (unsigned int flags = 0; flags < COUNT(sq->flag_bytes); flags++)
		sq->flag_bytes[flags] =
			control_flags(flags | (shape->signal_all ? IBV_SEND_SIGNALED : 0));
}

/* The quick path checks one bound for all its opcodes, so it gets what suits the longest header. */
static void set_quick_limits(struct sq *sq)
{
	unsigned int opcode = first_plain_opcode(sq->transport);
	unsigned int room = sq->most_units - header_units(sq, opcode);

	while (sq->most_sges && sq->transport != UNDERLAY && sq->transport != DYNAMIC &&
	       opcode < PLAIN_OPCODES_END && sq->opcodes >> opcode & 1) {
		sq->plain_opcodes++;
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
	sq->record = sq->deferred.record = record;
	sq->doorbell = doorbell;
	sq->identity = CONTROL_QUEUE(sq->qp->qp_num);
	sq->capacity = shape->requests * ONE_REQUEST + shape->blocks;
	sq->block_mask = shape->blocks - 1;
	/* A thread domain has a BlueFlame register even when BlueFlame is turned off. */
	if (!shape->no_blueflame)
		sq->inline_flame_blocks =
			smaller(doorbell->half_size / BLOCK_SIZE, MOST_FLAME_BLOCKS);
	sq->flame_blocks = shape->flame_without_inline ? sq->inline_flame_blocks : 0;
	set_quick_limits(sq);
	if (shape->signatures)
		sq_obstruct(sq, SIGNATURES);
}

void sq_obstruct(struct sq *sq, enum obstacle reason)
{
	sq->obstacles |= reason;
	sq->plain_opcodes = 0;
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
	/* An open batch may be the caller's own, and stock waits for none. */
	bool in_batch = lock_is_open(&sq->lock);

	if (!in_batch)
		lock_seize(&sq->lock);
	atomic_store(&sq->ready, false);
	atomic_store(&sq->limit, 0);
	sq->head.whole = 0;
	sq->head_when_last_full = 0;
	sq->batch.start = sq->head;
	sq->batch.end_of_inline = 0;
	sq->obstacles &= ~AWAITS_SETTERS;
	if (sq->record)
		*sq->record = 0;
	if (!in_batch)
		lock_release(&sq->lock);
}

union unit *sq_building_site(struct sq *sq, struct staging *staging)
{
	if (sq_overflow(sq, cursor_after(sq->head.cursor, MOST_WQE_BLOCKS)) ||
	    sq_wraps(sq, sq->head.cursor, MOST_WQE_BLOCKS))
		return staging->units;
	return sq_wqe_at(sq, sq->head.cursor);
}

static OUT_OF_LINE bool stuck(struct sq *sq, unsigned int blocks)
{
	uint32_t limit = atomic_load(&sq->limit);

	if (!((limit - cursor_after(sq->head.cursor, blocks)) & CURSOR_SIGNS) ||
	    sq->qp->state == IBV_QPS_ERR)
		return false;
	for (uint32_t at = limit - sq->capacity; at != sq->head.cursor;
	     at = sq_record_at(sq, at)->end)
		if (sq_wqe_at(sq, at)->control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
			return false;
	return true;
}

int sq_refuse_full(struct sq *sq, unsigned int blocks)
{
	if (sq_refused_already(sq, blocks))
		return ENOMEM;
	if (blocks > sq->block_mask + 1)
		return note_invalid(
			"QP %#x: the request is larger than the whole send queue; name its operation in send_ops_flags",
			sq->qp->qp_num);
	/* Tag lists, which have no opcodes, signal elsewhere. */
	if (sq->opcodes && stuck(sq, blocks))
		note(LOG_ERRORS,
		     "QP %#x: the send queue (max_send_wr %u) is full of unsignalled requests and can never drain; set IBV_SEND_SIGNALED on some",
		     sq->qp->qp_num, sq->capacity / ONE_REQUEST);
	sq->head_when_last_full = sq->head.cursor;
	return ENOMEM;
}

int sq_append(struct sq *sq, const union unit *wqe, uint64_t wr_id)
{
	unsigned int blocks = blocks_for(wqe_units(wqe));
	uint32_t end = cursor_after(sq->head.cursor, blocks);

	if (sq_overflow(sq, end))
		return sq_refuse_full(sq, blocks);
	if (wqe != sq_wqe_at(sq, sq->head.cursor))
		for (size_t i = 0; i < blocks; i++)
			memcpy(sq_wqe_at(sq, sq->head.cursor + i), wqe + i * UNITS_PER_BLOCK,
			       BLOCK_SIZE);
	if (sq->raw_marks)
		sq->raw_marks[sq->head.cursor & sq->block_mask] = false;
	*sq_record_at(sq, sq->head.cursor) = (struct send_record){ wr_id, end };
	sq->head.whole = end;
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
		return note_invalid("QP %#x has no send queue: it was created with max_send_wr 0",
				    sq->qp->qp_num);
	return note_invalid("QP %#x cannot send before it has reached the RTS state",
			    sq->qp->qp_num);
}

/* Signs the WQEs from `cursor` to the head. */
static COLD void sign(struct sq *sq, uint32_t cursor)
{
	for (; cursor != sq->head.cursor; cursor = sq_record_at(sq, cursor)->end) {
		struct staging staging;
		const union unit *wqe = sq_read_wqe(sq, cursor, &staging);

		sq_wqe_at(sq, cursor)->control.signature =
			~xor_of_bytes(wqe, (size_t)wqe_units(wqe) * UNIT_SIZE);
	}
}

INLINE void ring_shared(struct sq *sq, struct doorbell *doorbell)
{
	passes_to_adapter(sq);
	if (unlikely(!doorbell_take_if_idle(doorbell)) &&
	    !doorbell_take_or_defer(doorbell, &sq->deferred, sq->batch.last->wide[0],
				    lock_is_biased(&sq->lock)))
		return;
	ring_for_batch(sq);
	doorbell_leave(doorbell);
}

void sq_publish(struct sq *sq)
{
	if (sq->head.cursor == sq->batch.start.cursor)
		return;
	if (unlikely(sq->obstacles & SIGNATURES))
		sign(sq, sq->batch.start.cursor);
	if (sq->doorbell->shared)
		ring_shared(sq, sq->doorbell);
	else
		ring_for_batch(sq);
}

__attribute__((flatten)) int sq_end_post(struct sq *sq, int error)
{
	sq_publish(sq);
	lock_release(&sq->lock);
	return after_telling_why(error);
}
