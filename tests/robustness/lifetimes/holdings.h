/* Finds leaks: of heap blocks, mapped pages, fork protection and descriptors. */
#pragma once

#include "footprint.h"
#include "sabotage.h"
#include "support/must.h"

struct holdings {
	long heap_blocks, mapped_pages, shielded_pages, descriptors;
};

static inline struct holdings holdings_now(void)
{
	long descriptors = (long)footprint_now().descriptors;

	return (struct holdings){ sabotage.heap_blocks, sabotage.mapped_pages,
				  sabotage.shielded_pages, descriptors };
}

/* Returns false, and says what is left over, unless the process holds just what it did. */
static inline bool holdings_are_as(struct holdings before)
{
	struct holdings now = holdings_now();

	if (!memcmp(&now, &before, sizeof(now)))
		return true;
	warnx("leaked %ld heap blocks, %ld mapped pages, %ld shielded pages and %ld descriptors",
	      now.heap_blocks - before.heap_blocks, now.mapped_pages - before.mapped_pages,
	      now.shielded_pages - before.shielded_pages, now.descriptors - before.descriptors);
	return false;
}
