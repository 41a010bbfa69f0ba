/* Draws every choice from GLib's generator, whose sequence depends on the seed alone. */
#include "random.h"

#include <glib.h>

void random_seed(uint32_t seed)
{
	g_random_set_seed(seed);
}

uint32_t random_u32(void)
{
	return g_random_int();
}

uint64_t random_u64(void)
{
	uint64_t high = random_u32();

	return high << 32 | random_u32();
}

uint32_t random_below(uint32_t limit)
{
	return g_random_int_range(0, limit);
}

uint32_t random_between(uint32_t least, uint32_t most)
{
	return least + random_below(most - least + 1);
}

bool one_in(uint32_t times)
{
	return !random_below(times);
}

uint32_t random_subset(uint32_t flags)
{
	return flags & random_u32();
}

void random_fill(void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)bytes)[i] = random_u32();
}

uint32_t random_size(uint32_t most)
{
	uint32_t ceiling = 1U << random_between(1, g_bit_storage(most));

	return random_between(0, MIN(ceiling, most));
}
