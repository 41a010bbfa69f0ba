/* Objects by number. */
#include "engine/table.h"

void table_init(struct table *table, uint32_t first, uint32_t capacity)
{
	*table = (struct table){
		.first = first,
		.capacity = capacity,
		.slots = g_ptr_array_new(),
		.vacant = g_array_new(false, false, sizeof(uint32_t)),
	};
}

void table_release(struct table *table)
{
	g_ptr_array_unref(table->slots);
	g_array_unref(table->vacant);
}

bool table_add(struct table *table, void *object, uint32_t *number)
{
	if (table->vacant->len > table->resting) {
		unsigned int position = table->vacant->len - 1 - table->resting;

		*number = g_array_index(table->vacant, uint32_t, position);
		g_array_remove_index(table->vacant, position);
		table->slots->pdata[*number - table->first] = object;
		return true;
	}
	if (table->slots->len >= table->capacity)
		return false;
	*number = table->first + table->slots->len;
	g_ptr_array_add(table->slots, object);
	return true;
}

void *table_find(const struct table *table, uint32_t number)
{
	uint32_t slot = number - table->first;

	return slot < table->slots->len ? table->slots->pdata[slot] : NULL;
}

void table_remove(struct table *table, uint32_t number)
{
	table->slots->pdata[number - table->first] = NULL;
	g_array_append_val(table->vacant, number);
}
