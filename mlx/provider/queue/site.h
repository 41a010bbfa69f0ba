/* Where the quick path writes a WQE. Claiming one changes nothing that counts until the head moves.
 */
#pragma once

#include "mlx/provider/queue/sq.h"

struct site {
	union unit *wqe; /* null if the request was declined */
	uint32_t start;
	uint64_t end;	     /* a cursor, and so also a head with no fence */
	unsigned int blocks; /* stays set if the request was declined only for want of room */
};

#define NO_SITE ((struct site){ 0 })

/* `cursor` is the head's. */
INLINE struct site sq_claim(struct sq *sq, uint32_t cursor, unsigned int blocks,
			    const uint64_t *wr_id)
{
	struct site site = { .start = cursor, .blocks = blocks };
	size_t index;

	site.end = cursor_after(site.start, blocks);
	settle(site.end);
	if (unlikely(sq_overflow(sq, site.end)) || unlikely(sq_wraps(sq, site.start, blocks)))
		return site;
	index = site.start & sq->block_mask;
	site.wqe = sq->ring + (size_t)index * UNITS_PER_BLOCK;
	assume(site.wqe);
	sq->records[index].wr_id = *wr_id;
	sq->records[index].end = site.end;
	return site;
}
