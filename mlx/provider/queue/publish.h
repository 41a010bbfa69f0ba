/*
 * Telling the adapter of a send queue's new WQEs. The caller has the queue's lock, and the doorbell
 * register if that is shared.
 */
#pragma once

#include "mlx/provider/hw/record.h"
#include "mlx/provider/queue/site.h"

/*
 * The next WQE's block was last touched a lap ago. Among many QPs it has left the cache since, and
 * the next post's fence would wait for it.
 */
INLINE void prefetch_after(const union unit *wqe, size_t blocks)
{
	__builtin_prefetch(wqe + blocks * UNITS_PER_BLOCK, 1);
}

/* Writes the record. Returns where to write the doorbell, before doorbell_close. */
INLINE uintptr_t open_doorbell_for(const struct sq *sq, const struct doorbell *doorbell,
				   uint32_t head)
{
	passes_to_adapter(sq);
	write_record(sq->record, head);
	return doorbell_open(doorbell);
}

INLINE void ring_for_several(const struct sq *sq, uint32_t head, const union unit *last)
{
	struct doorbell *doorbell = sq->doorbell;
	uintptr_t half = open_doorbell_for(sq, doorbell, head);

	mmio_write64(half, last->wide[0]);
	doorbell_close(doorbell, half);
}

/* BlueFlame is for a request posted alone. A bare control segment gains nothing by it. */
INLINE bool suits_flame(const struct sq *sq, unsigned int blocks, bool bare, bool has_inline)
{
	return likely(!bare) && (likely(blocks <= sq->flame_blocks) ||
				 (has_inline && blocks <= sq->inline_flame_blocks));
}

/* For a WQE in one piece. */
INLINE void ring_for_one(const struct sq *sq, struct site site, bool bare, bool has_inline)
{
	struct doorbell *doorbell = sq->doorbell;
	uintptr_t half = open_doorbell_for(sq, doorbell, site.end);

	if (suits_flame(sq, site.blocks, bare, has_inline))
		mmio_write_blocks(half, site.wqe, site.blocks);
	else
		mmio_write64(half, site.wqe->wide[0]);
	doorbell_close(doorbell, half);
	prefetch_after(site.wqe, site.blocks);
}

INLINE void flame_round_the_end(const struct sq *sq, uintptr_t half, const union unit *block,
				size_t blocks)
{
	for (uintptr_t end = half + blocks * BLOCK_SIZE; half < end; half += BLOCK_SIZE) {
		mmio_write_block(half, block);
		block += UNITS_PER_BLOCK;
		if (block == sq->ring_end)
			block = sq->ring;
	}
}

/* Writes the doorbell for sq->batch, which is `step` long. */
INLINE void write_doorbell_of_batch(const struct sq *sq, uintptr_t half, const union unit *last,
				    uint32_t step)
{
	/* Of a lone request. Several make far too many for BlueFlame. */
	uint32_t blocks = step - ONE_REQUEST;

	if (blocks > MOST_FLAME_BLOCKS || !suits_flame(sq, blocks, wqe_units(last) == 1,
						       sq->batch.end_of_inline == sq->head.cursor))
		mmio_write64(half, last->wide[0]);
	else if (likely(last + (size_t)blocks * UNITS_PER_BLOCK <= sq->ring_end))
		mmio_write_blocks(half, last, blocks);
	else
		flame_round_the_end(sq, half, last, blocks);
}

/* For sq->batch, unless it is empty. One WQE of one block gets code of its own. */
INLINE void ring_for_batch(const struct sq *sq)
{
	struct doorbell *doorbell = sq->doorbell;
	uint32_t step = sq->head.cursor - sq->batch.start.cursor;
	const union unit *last;
	uintptr_t half;

	if (unlikely(!step))
		return;
	half = open_doorbell_for(sq, doorbell, sq->head.cursor);
	last = sq->batch.last;
	prefetch_after(last, 1);
	settle(step);
	if (likely(step == cursor_after(0, 1)) && suits_flame(sq, 1, wqe_units(last) == 1, false))
		mmio_write_block(half, last);
	else
		write_doorbell_of_batch(sq, half, last, step);
	doorbell_close(doorbell, half);
}
