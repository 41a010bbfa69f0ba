/* Reads and writes fields a bit at a time: commands are rare, and this has no special cases. */
#include "firmware/field.h"

#include <stdbool.h>

static uint8_t bit_mask(unsigned int offset)
{
	return 0x80 >> offset % CHAR_BIT;
}

static bool bit_get(const uint8_t *layout, unsigned int offset)
{
	return layout[offset / CHAR_BIT] & bit_mask(offset);
}

static void bit_set(uint8_t *layout, unsigned int offset, bool value)
{
	if (value)
		layout[offset / CHAR_BIT] |= bit_mask(offset);
	else
		layout[offset / CHAR_BIT] &= ~bit_mask(offset);
}

uint64_t field_get(const uint8_t *layout, field_t field)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < FIELD_WIDTH(field); i++)
		value = value << 1 | bit_get(layout, FIELD_OFFSET(field) + i);
	return value;
}

void field_set(uint8_t *layout, field_t field, uint64_t value)
{
	for (unsigned int i = FIELD_WIDTH(field); i-- > 0; value >>= 1)
		bit_set(layout, FIELD_OFFSET(field) + i, value & 1);
}

void field_copy(uint8_t *to, const uint8_t *from, field_t field)
{
	for (unsigned int i = 0; i < FIELD_WIDTH(field); i++)
		bit_set(to, FIELD_OFFSET(field) + i, bit_get(from, FIELD_OFFSET(field) + i));
}
