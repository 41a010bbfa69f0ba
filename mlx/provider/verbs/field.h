/*
 * The vocabulary of firmware_layouts.h. A command or its reply is an array of big-endian words, and
 * a field's offset counts bits from the first word's highest.
 */
#pragma once

#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

/* An offset and a width, in one constant. */
typedef uint32_t field_t;

#define FIELD_AT(offset, width) ((offset) << 16 | (width))
#define OFFSET_OF(field) ((field) >> 16)
#define WIDTH_OF(field) ((field) % (1 << 16))

/* A field of the layout that `outer` holds. */
#define NESTED(outer, inner) ((inner) + FIELD_AT(OFFSET_OF(outer), 0))
/* One bit of a mask, counted from its lowest. */
#define MASK_BIT(mask, bit) FIELD_AT(OFFSET_OF(mask) + WIDTH_OF(mask) - 1 - (bit), 1)
#define WORDS_BEFORE(field) (OFFSET_OF(field) / 32)
#define WORDS_THROUGH(field) ((OFFSET_OF(field) + WIDTH_OF(field)) / 32)

#define CONSTANT(name, value)  \
	enum {                 \
		name = (value) \
	}
/* Declares the constant LAYOUT_words. */
#define LAYOUT(layout, bits) CONSTANT(layout##_words, (bits) / 32)
/* Declares the constant LAYOUT_NAME. */
#define BIT_FIELD(layout, name, offset, width) CONSTANT(layout##_##name, FIELD_AT(offset, width))
/* The same for a field that Linux does not name. It lies within Linux's reserved_at_GAP. */
#define GAP_FIELD(layout, name, offset, width, gap) BIT_FIELD(layout, name, offset, width)

/* These two take a field that lies within one word. */
static inline uint32_t field_get(const __be32 *words, field_t field)
{
	return be32toh(words[WORDS_BEFORE(field)]) << OFFSET_OF(field) % 32 >>
	       (32 - WIDTH_OF(field));
}

/* The field must still be zero. */
static inline void field_set(__be32 *words, field_t field, uint32_t value)
{
	words[WORDS_BEFORE(field)] |=
		htobe32(value << (32 - WIDTH_OF(field)) >> OFFSET_OF(field) % 32);
}
