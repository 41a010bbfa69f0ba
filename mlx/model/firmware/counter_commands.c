/* Flow counters, one at a time. */
#include "engine/steering.h"
#include "firmware/commands.h"

static enum status alloc_flow_counter(struct firmware *firmware, const struct command *command)
{
	struct flow_counter *counter;
	uint32_t number;

	if (field_get(command->in, alloc_flow_counter_in_flow_counter_bulk))
		return STATUS_BAD_PARAMETER;
	counter = g_new0(struct flow_counter, 1);
	if (!table_add(&firmware->flow_counters, counter, &number)) {
		g_free(counter);
		return STATUS_LIMIT_EXCEEDED;
	}
	return command_created(command, number);
}

static enum status query_flow_counter(struct firmware *firmware, const struct command *command)
{
	uint32_t number = field_get(command->in, query_flow_counter_in_flow_counter_id);
	const struct flow_counter *counter = table_find(&firmware->flow_counters, number);

	if (!counter)
		return STATUS_NO_SUCH_OBJECT;
	field_set(command->out + COMMAND_HEADER_BYTES, traffic_counter_packets, counter->packets);
	field_set(command->out + COMMAND_HEADER_BYTES, traffic_counter_octets, counter->bytes);
	return STATUS_OK;
}

static enum status dealloc_flow_counter(struct firmware *firmware, const struct command *command)
{
	struct flow_counter *counter = command_object(command, &firmware->flow_counters);

	if (!counter)
		return STATUS_NO_SUCH_OBJECT;
	table_remove(&firmware->flow_counters, field_get(command->in, OBJECT_NUMBER));
	g_free(counter);
	return STATUS_OK;
}

const struct command_kind counter_opcodes[] = {
	{ OPCODE(ALLOC_FLOW_COUNTER), .run = alloc_flow_counter },
	{ OPCODE(DEALLOC_FLOW_COUNTER), .run = dealloc_flow_counter },
	{ OPCODE(QUERY_FLOW_COUNTER), query_flow_counter,
	  .in_bytes = FIELD_END(query_flow_counter_in_flow_counter_id),
	  .out_bytes = COMMAND_HEADER_BYTES + FIELD_END(traffic_counter_octets) },
	{ 0 },
};
