/* The arguments that many commands have in common: object numbers, rings and records. */
#include "firmware/commands.h"

#define ADAPTER_PAGE_SHIFT 12
#define PAGE_OFFSET_BITS 6

void *command_object(const struct command *command, const struct table *table)
{
	return table_find(table, field_get(command->in, OBJECT_NUMBER));
}

enum status command_created(const struct command *command, uint32_t number)
{
	field_set(command->out, OBJECT_NUMBER, number);
	return STATUS_OK;
}

bool command_ring(const struct firmware *firmware, const struct command *command,
		  const struct ring_pages *pages, struct buffer *buffer)
{
	const uint8_t *entry = command->in + RING_COMMAND_BYTES;
	size_t listed = (command->in_bytes - RING_COMMAND_BYTES) / sizeof(uint64_t);
	unsigned int shift = ADAPTER_PAGE_SHIFT + pages->log_page_size;
	uint64_t offset = (uint64_t)pages->page_offset << (shift - PAGE_OFFSET_BITS);
	uint64_t needed = (offset + pages->ring_bytes + (UINT64_C(1) << shift) - 1) >> shift;

	if (listed < needed)
		return false;

	*buffer = (struct buffer){
		.memory = firmware->host->memory,
		.address = offset,
		.pages = g_new(uint64_t, needed),
		.page_count = needed,
		.page_shift = shift,
	};
	for (size_t i = 0; i < needed; i++, entry += sizeof(uint64_t))
		buffer->pages[i] = field_get(entry, cmd_pas_pa_h) << 32 |
				   field_get(entry, cmd_pas_pa_l) << ADAPTER_PAGE_SHIFT;
	return true;
}

struct ring_pages wq_ring_pages(const uint8_t *wq)
{
	unsigned int log_bytes = field_get(wq, wq_log_wq_sz) + field_get(wq, wq_log_wq_stride);

	return (struct ring_pages){
		.log_page_size = field_get(wq, wq_log_wq_pg_sz),
		.page_offset = field_get(wq, wq_page_offset),
		.ring_bytes = UINT64_C(1) << log_bytes,
	};
}

struct record firmware_record(const struct firmware *firmware, uint64_t address)
{
	return (struct record){ .memory = firmware->host->memory, .address = address };
}
