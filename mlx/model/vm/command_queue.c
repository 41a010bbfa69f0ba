/*
 * Carries a command's input to the firmware and its output back. Each starts in the slot and goes
 * on in a chain of mailboxes.
 */
#include "vm/command_queue.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

#include "firmware/eq.h"

#define MAILBOX_DATA_BYTES 512
#define MAILBOX_NEXT_OFFSET 0x230
#define MAX_COMMAND_BYTES (64 << 20)

struct slot {
	uint8_t type, reserved[3];
	__be32 in_bytes;
	__be64 in_mailbox;
	uint8_t in[COMMAND_HEADER_BYTES], out[COMMAND_HEADER_BYTES];
	__be64 out_mailbox;
	__be32 out_bytes;
	uint8_t token, signature, reserved_too;
	uint8_t delivery; /* a status, above the bit that says that the adapter owns the slot */
};
static_assert(sizeof(struct slot) == 1 << LOG_COMMAND_SLOT_BYTES, "slots fill the queue");

enum delivery {
	DELIVERED = 0,
	BAD_INPUT_POINTER = 0x5 << 1,
	BAD_OUTPUT_POINTER = 0x4 << 1,
	BAD_INPUT_LENGTH = 0x7 << 1,
	BAD_OUTPUT_LENGTH = 0x8 << 1,
};

static bool follow_chain(struct memory *memory, __be64 mailbox, uint64_t length, struct span *span)
{
	while (span->length < length) {
		uint64_t address = be64toh(mailbox);

		if (!memory->read(memory, address + MAILBOX_NEXT_OFFSET, &mailbox, sizeof(mailbox)))
			return false;
		span_add(span, memory, address, MIN(length - span->length, MAILBOX_DATA_BYTES));
	}
	return true;
}

static bool is_valid_length(uint32_t length)
{
	return length >= COMMAND_MIN_BYTES && length <= MAX_COMMAND_BYTES;
}

static void execute(struct firmware *firmware, const struct span *input, const struct span *output)
{
	g_autofree uint8_t *in = g_malloc(input->length);
	g_autofree uint8_t *out = g_malloc0(output->length);
	const struct command command = { in, input->length, out, output->length };

	span_read(input, 0, in, input->length);
	firmware_execute(firmware, &command);
	span_write(output, 0, out, output->length);
}

static enum delivery deliver(struct firmware *firmware, struct slot *slot)
{
	struct memory *memory = firmware->host->memory;
	uint32_t in_bytes = be32toh(slot->in_bytes), out_bytes = be32toh(slot->out_bytes);
	SCOPED_SPAN(input);
	SCOPED_SPAN(output);

	if (!is_valid_length(in_bytes))
		return BAD_INPUT_LENGTH;
	if (!is_valid_length(out_bytes))
		return BAD_OUTPUT_LENGTH;

	span_add_bytes(&input, slot->in, MIN(in_bytes, sizeof(slot->in)));
	span_add_bytes(&output, slot->out, MIN(out_bytes, sizeof(slot->out)));
	if (!follow_chain(memory, slot->in_mailbox, in_bytes, &input))
		return BAD_INPUT_POINTER;
	if (!follow_chain(memory, slot->out_mailbox, out_bytes, &output))
		return BAD_OUTPUT_POINTER;

	execute(firmware, &input, &output);
	return DELIVERED;
}

void command_queue_run(struct firmware *firmware, uint64_t queue, unsigned int slot_number)
{
	struct memory *memory = firmware->host->memory;
	uint64_t address = queue + slot_number * sizeof(struct slot);
	/* Asked first: the driver polls for the command that creates that EQ. */
	bool wants_event = eq_takes_command_events(firmware);
	struct slot slot;

	if (!memory->read(memory, address, &slot, sizeof(slot))) {
		adapter_fault(firmware->adapter, "the command queue lies outside memory");
		return;
	}

	slot.delivery = deliver(firmware, &slot);
	memory->write(memory, address, &slot, sizeof(slot));
	if (wants_event)
		eq_report_command(firmware, slot_number);
}
