/* Gives a handler its inputs, and writes its outputs into the caller's memory. */
#include "uverbs/call.h"

#include <string.h>

/* No struct that a handler reads is longer. */
#define INPUT_PADDING 256

static const struct argument *argument_of(const struct call *call, uint16_t id)
{
	static const struct argument absent;

	for (size_t i = 0; call->method->attributes[i].name; i++)
		if (call->method->attributes[i].id == id)
			return &call->arguments[i];
	return &absent;
}

void *call_read_input(const struct call *call, const struct ib_uverbs_attr *given)
{
	struct memory *memory = &call->caller->memory;
	g_autofree void *bytes = g_malloc0(given->len + INPUT_PADDING);

	if (given->len <= sizeof(given->data))
		memcpy(bytes, &given->data, given->len);
	else if (!memory->read(memory, given->data, bytes, given->len))
		return NULL;
	return g_steal_pointer(&bytes);
}

bool call_has(const struct call *call, uint16_t id)
{
	return argument_of(call, id)->given;
}

size_t call_length(const struct call *call, uint16_t id)
{
	return call_has(call, id) ? argument_of(call, id)->given->len : 0;
}

const void *call_input(const struct call *call, uint16_t id)
{
	static const uint64_t zeros[INPUT_PADDING / sizeof(uint64_t)];

	return call_has(call, id) ? argument_of(call, id)->bytes : zeros;
}

uint64_t call_number(const struct call *call, uint16_t id)
{
	const void *bytes = call_input(call, id);

	return call_length(call, id) == sizeof(uint32_t) ? *(const uint32_t *)bytes
							 : *(const uint64_t *)bytes;
}

bool call_is_clear_from(const struct call *call, uint16_t id, size_t offset)
{
	const uint8_t *bytes = call_input(call, id);

	for (size_t length = call_length(call, id); offset < length; offset++)
		if (bytes[offset])
			return false;
	return true;
}

void *call_referent(const struct call *call, uint16_t id)
{
	return argument_of(call, id)->referent;
}

void call_output(struct call *call, uint16_t id, const void *bytes, size_t length)
{
	struct ib_uverbs_attr *given = argument_of(call, id)->given;
	struct memory *memory = &call->caller->memory;
	g_autofree void *padded = NULL;

	if (!given || !given->len)
		return;
	padded = g_malloc0(given->len);
	if (length)
		memcpy(padded, bytes, MIN(length, given->len));
	call->output_failed |= !memory->write(memory, given->data, padded, given->len);
	given->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
}

void call_output_number(struct call *call, uint16_t id, uint64_t value)
{
	if (call_length(call, id) == sizeof(uint16_t))
		call_output(call, id, &(uint16_t){ value }, sizeof(uint16_t));
	else if (call_length(call, id) == sizeof(uint32_t))
		call_output(call, id, &(uint32_t){ value }, sizeof(uint32_t));
	else
		call_output(call, id, &value, sizeof(value));
}

void *call_create(struct call *call, const struct object_type *type)
{
	call->created = object_create(call->device, type);
	object_give_handle(call->created, call->file);
	if (call->method->attributes[0].kind == ATTRIBUTE_NEW)
		call->arguments[0].given->data = call->created->handle;
	return call->created;
}

void call_subscribe(struct call *call, uint16_t channel_id, uint64_t element)
{
	const GPtrArray *channels = call->file->async_channels;
	struct channel *channel = call_referent(call, channel_id);

	if (!channel && channels->len)
		channel = channels->pdata[0];
	subscription_start(&call->created->events, channel, element);
}

struct channel *call_create_channel(struct call *call, enum channel_kind kind, uint64_t address,
				    size_t width)
{
	call->reply->fd_address = address;
	call->reply->fd_bytes = width;
	return channel_create(call->device->kernel, kind, &call->reply_fd);
}

uint64_t call_word_address(const struct call *call, uint16_t id)
{
	return call->address +
	       ((const char *)&argument_of(call, id)->given->data - (const char *)call->header);
}

uint64_t call_output_address(const struct call *call, uint16_t id)
{
	return argument_of(call, id)->given->data;
}

int call_destroy(struct call *call)
{
	struct object *object = call->arguments[0].referent;
	const struct attribute *count = &call->method->attributes[1];

	if (object->users)
		return EBUSY;
	if (count->name) {
		uint32_t events = subscription_end(&object->events);

		call_output(call, count->id, &events, sizeof(events));
	}
	object_destroy(object);
	return 0;
}
