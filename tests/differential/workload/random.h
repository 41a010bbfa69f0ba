/* The one source of choices. Nothing else varies, so a seed gives both providers the same calls. */
#pragma once

#include "support/must.h"

#include <stdbool.h>
#include <stdint.h>

#define RANDOM_ELEMENT(array) ((array)[random_below(ARRAY_LENGTH(array))])

void random_seed(uint32_t seed);
uint32_t random_u32(void);
uint64_t random_u64(void);
uint32_t random_below(uint32_t limit);
uint32_t random_between(uint32_t least, uint32_t most);
bool one_in(uint32_t times);
uint32_t random_subset(uint32_t flags);
void random_fill(void *bytes, size_t length);

/* At most `most`, and as often below 10 as between 100 and 1,000: small sizes have the edges. */
uint32_t random_size(uint32_t most);
