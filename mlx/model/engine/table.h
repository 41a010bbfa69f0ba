/*
 * Objects by number. The number freed last is the next one handed out, so numbers depend only on
 * the order of calls, and software meets reuse early.
 */
#ifndef SIM_ENGINE_TABLE_H
#define SIM_ENGINE_TABLE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct table {
	uint32_t first, capacity;
	uint32_t resting; /* so many of the numbers freed last are passed over */
	GPtrArray *slots;
	GArray *vacant;
};

void table_init(struct table *table, uint32_t first, uint32_t capacity);
void table_release(struct table *table);
/* Returns false if the table is full. */
bool table_add(struct table *table, void *object, uint32_t *number);
/* Returns NULL for any number that is not in use. */
void *table_find(const struct table *table, uint32_t number);
void table_remove(struct table *table, uint32_t number);

/* Visits each object as `name`. The body may remove it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments make a declaration */
#define TABLE_FOREACH(type, name, table)                               \
	for (uint32_t slot_ = 0; slot_ < (table)->slots->len; slot_++) \
		for (type *name = (table)->slots->pdata[slot_]; name; name = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
