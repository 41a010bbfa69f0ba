/*
 * The kernel's memory, for pools. These mappings hold nothing but what the adapter reads and
 * writes, so shielding them from fork hides no other data from a child.
 */
#pragma once

#include "mlx/provider/hw/dma_pool.h"

extern const struct dma_supplier dma_normal_pages, dma_huge_pages;

size_t page_size(void);
/* The size that this machine uses by default. */
size_t huge_page_size(void);
