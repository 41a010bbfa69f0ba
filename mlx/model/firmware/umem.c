/* Makes each umem an address space of its own, and serves the commands that register one. */
#include "firmware/umem.h"

#include "firmware/commands.h"
#include "firmware/dependents.h"

#define UMEM_COMMAND_BYTES FIELD_END(create_umem_in_umem)

struct umem {
	struct memory memory;
	struct buffer buffer;
	uint64_t length;
};

static bool holds(const struct umem *umem, uint64_t offset, uint64_t length)
{
	return offset <= umem->length && length <= umem->length - offset;
}

static bool umem_read(struct memory *memory, uint64_t offset, void *to, size_t length)
{
	const struct umem *umem = (const struct umem *)memory;

	return holds(umem, offset, length) && buffer_read(&umem->buffer, offset, to, length);
}

static bool umem_write(struct memory *memory, uint64_t offset, const void *from, size_t length)
{
	const struct umem *umem = (const struct umem *)memory;

	return holds(umem, offset, length) && buffer_write(&umem->buffer, offset, from, length);
}

bool umem_create(struct firmware *firmware, const struct buffer *buffer, uint64_t length,
		 uint32_t *number)
{
	struct umem *umem = g_new(struct umem, 1);

	*umem = (struct umem){ { .read = umem_read, .write = umem_write }, *buffer, length };
	if (!table_add(&firmware->umems, umem, number)) {
		g_free(umem);
		return false;
	}
	return true;
}

bool umem_destroy(struct firmware *firmware, uint32_t number)
{
	struct umem *umem = table_find(&firmware->umems, number);

	if (!umem || has_dependents(firmware->adapter, &umem->memory))
		return false;
	table_remove(&firmware->umems, number);
	buffer_release(&umem->buffer);
	g_free(umem);
	return true;
}

struct memory *umem_memory(const struct firmware *firmware, uint32_t number, uint64_t offset,
			   uint64_t length)
{
	struct umem *umem = table_find(&firmware->umems, number);

	return umem && holds(umem, offset, length) ? &umem->memory : NULL;
}

/* The command gives no length, so the umem ends with its last page. */
static enum status create_umem(struct firmware *firmware, const struct command *command)
{
	const uint8_t *umem = command->in + FIELD_START(create_umem_in_umem);
	uint64_t pages = field_get(umem, umem_num_of_mtt);
	struct buffer buffer = {
		.memory = firmware->host->memory,
		.address = field_get(umem, umem_page_offset),
		.page_count = pages,
		.page_shift = ADAPTER_PAGE_SHIFT + field_get(umem, umem_log_page_size),
	};
	uint32_t number;

	if (!pages || buffer.address >> buffer.page_shift)
		return STATUS_BAD_PARAMETER;
	if (!command_pages(command, UMEM_COMMAND_BYTES, &buffer))
		return STATUS_BAD_INPUT_LENGTH;
	if (!umem_create(firmware, &buffer, (pages << buffer.page_shift) - buffer.address,
			 &number)) {
		buffer_release(&buffer);
		return STATUS_LIMIT_EXCEEDED;
	}
	return command_created(command, number);
}

static enum status destroy_umem(struct firmware *firmware, const struct command *command)
{
	if (!command_object(command, &firmware->umems))
		return STATUS_NO_SUCH_OBJECT;
	return umem_destroy(firmware, field_get(command->in, OBJECT_NUMBER)) ? STATUS_OK
									     : STATUS_OBJECT_BUSY;
}

const struct command_kind umem_opcodes[] = {
	{ OPCODE(CREATE_UMEM), create_umem, .in_bytes = UMEM_COMMAND_BYTES },
	{ OPCODE(DESTROY_UMEM), .run = destroy_umem },
	{ 0 },
};
