/*
 * A send doorbell register in a UAR page. A plain doorbell is a WQE's first eight bytes. BlueFlame
 * is the whole WQE, which saves the adapter from fetching it. A register's two halves are used in
 * turn. Whoever rings holds the register's lock if it is shared, and otherwise their queue's.
 */
#pragma once

#include <sys/queue.h>

#include "mlx/base/lock.h"
#include "mlx/hw/barrier.h"
#include "mlx/hw/mmio.h"
#include "mlx/hw/segments.h"

/* Half a register on every adapter so far. A longer WQE gets a plain doorbell. */
#define MOST_FLAME_BLOCKS 4

struct doorbell {
	alignas(CACHE_LINE) uintptr_t half; /* the one to use next */
	uintptr_t half_size;		    /* zero on an uncached page, which has no BlueFlame */
	bool shared;
	struct lock lock;

	/* The rest is the UAR pool's. */
	uint32_t page_id;
	const struct uar_page *page;
	unsigned int users;
	struct doorbell_list *home;
	TAILQ_ENTRY(doorbell) neighbours;
};

/* From one to MOST_FLAME_BLOCKS. */
INLINE void mmio_write_blocks(uintptr_t address, const union unit *first, unsigned int count)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < MOST_FLAME_BLOCKS; i++) {
		mmio_write_block(address + i * BLOCK_SIZE, first + i * UNITS_PER_BLOCK);
		if (count == i + 1)
			break;
	}
}

/* Whether a section on a queue's lock covers its doorbell too. */
INLINE bool doorbell_is_ours(const struct doorbell *doorbell, const struct thread_mark *mark)
{
	return !doorbell->shared || lock_owned(&doorbell->lock, mark);
}

/* Call this once the record is written, then write to the address, then call doorbell_close. */
INLINE uintptr_t doorbell_open(const struct doorbell *doorbell)
{
	order_record_before_doorbell();
	return doorbell->half;
}

INLINE void doorbell_close(struct doorbell *doorbell, uintptr_t half)
{
	flush_doorbell();
	doorbell->half = half ^ doorbell->half_size;
}
