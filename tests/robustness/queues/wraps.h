/* The counts at which a counter of the adapter's or of the provider's wraps or changes sign. */
#pragma once

#include <stdint.h>

static const uint32_t wraps[] = { 1U << 15, 1U << 16, 1U << 24, 1U << 31, 0 /* 2^32 */ };
