/*
 * The adapter's clock: its free-running counter, and the page on which the kernel says how that
 * relates to the time of day. Each is mapped when first needed.
 */
#pragma once

#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>
#include <stdatomic.h>

#include "mlx/provider/base/compiler.h"

struct clock {
	struct ibv_context *context;
	bool has_counter, has_conversion;
	size_t counter_offset;
	void *_Atomic counter_page;
	void *_Atomic conversion_page;
};

void clock_init(struct clock *clock, struct ibv_context *context,
		const struct mlx5_ib_alloc_ucontext_resp *features);
void clock_destroy(struct clock *clock);

/* These return an errno value. */
/* Where the counter is mapped, as two big-endian words. */
int clock_locate_counter(struct clock *clock, void **counter);
int clock_read_counter(struct clock *clock, uint64_t *cycles);
int clock_map_conversion(struct clock *clock);
/* How many nanoseconds one reading of the conversion stays good for. */
int clock_conversion_lifetime(struct clock *clock, uint64_t *lifetime);
/* Needs clock_map_conversion first. EBUSY means that the kernel is updating the page. */
int clock_read_conversion(const struct clock *clock, struct mlx5dv_clock_info *conversion);

/* Where the uverbs file has a page of one of the kinds in enum mlx5_ib_mmap_cmd. */
off_t mmap_offset(unsigned int kind, unsigned int index);
