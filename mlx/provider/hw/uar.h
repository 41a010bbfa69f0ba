/*
 * A context's UAR pages, the adapter's doorbells mapped into our address space. They are scarce, so
 * each is allocated when first needed. The first few QPs get a BlueFlame register (bfreg) to
 * themselves, later ones share, and where there is no write-combining page to be had they ring the
 * uncached page, which also arms CQs.
 */
#pragma once

#include <pthread.h>

#include "mlx/provider/base/settings.h"
#include "mlx/provider/hw/doorbell.h"

/* Each 4 KiB UAR has four bfregs, of which only two may carry BlueFlame. */
#define UAR_SIZE 4096U
#define BFREGS_PER_UAR 2U

struct uar_page {
	struct uar_page *next;
	uint8_t *base;
	uint64_t offset; /* in the uverbs file */
	uint32_t length;
	uint32_t page_id;
	uint32_t handle;
	struct doorbell bfregs[];
};

struct doorbell_list {
	TAILQ_HEAD(, doorbell) members;
	unsigned int count, most;
	bool shared, uncached;
	atomic_int shortage; /* why it last failed to grow */
};

struct uar_pool {
	struct ibv_context *context;
	unsigned int bfreg_size; /* zero without BlueFlame */
	unsigned int bfregs_per_page;
	bool single_threaded;

	pthread_mutex_t mutex;
	struct uar_page *pages;
	struct uar_page *uncached;
	struct doorbell_list dedicated, shared, for_domains, uncached_for_callers;
};

void uar_pool_init(struct uar_pool *pool, struct ibv_context *context,
		   const struct device_settings *settings, unsigned int bfreg_size,
		   unsigned int uars_per_page);
void uar_pool_destroy(struct uar_pool *pool);

/* These return an errno value. */
int uar_uncached_page(struct uar_pool *pool, const struct uar_page **page);
/* One store cannot interleave with another, so any number of queues ring here without a lock. */
int uar_uncached_doorbell(struct uar_pool *pool, struct doorbell **doorbell);
int uar_doorbell_for_qp(struct uar_pool *pool, struct doorbell **doorbell);
int uar_doorbell_for_domain(struct uar_pool *pool, struct doorbell **doorbell);
/* A bfreg that the caller rings itself, and so must be of the kind asked for. */
int uar_doorbell_for_caller(struct uar_pool *pool, bool uncached, struct doorbell **doorbell);

void uar_return_doorbell(struct uar_pool *pool, struct doorbell *doorbell);

/* The first of a bfreg's two halves. */
INLINE void *uar_bfreg_of(const struct doorbell *doorbell)
{
	return pointer_from(doorbell->half & ~doorbell->half_size);
}
