/* Finds a command's implementation, checks its lengths, and reports its status. */
#include "engine/trace.h"
#include "firmware/commands.h"

/* EQ 0 is left unused, so that a context with no EQ filled in names none. */
#define FIRST_EQ 1

static const struct command_kind *const command_tables[] = {
	adapter_commands, capability_commands, port_commands, eq_commands,   cq_commands,
	qp_commands,	  sq_commands,	       srq_commands,  mkey_commands,
};

void firmware_init(struct firmware *firmware, struct adapter *adapter, struct host *host)
{
	const struct mkey_context null_key = {
		.kind = MKEY_NULL,
		.pd = MKEY_ANY_PD,
		.qpn = MKEY_ANY_QP,
		.access = ACCESS_LOCAL_READ | ACCESS_LOCAL_WRITE,
		.unbounded = true,
	};

	*firmware = (struct firmware){
		.adapter = adapter,
		.host = host,
		.null_mkey = mkey_create(adapter, &null_key),
	};
	table_init(&firmware->eqs, FIRST_EQ, 1 << LOG_MAX_EQS);
	sma_init(&firmware->sma, adapter);
}

void firmware_release(struct firmware *firmware)
{
	table_release(&firmware->eqs);
	mkey_destroy(firmware->null_mkey);
}

static const struct command_kind *find_kind(uint16_t opcode)
{
	for (size_t i = 0; i < G_N_ELEMENTS(command_tables); i++)
		for (const struct command_kind *kind = command_tables[i]; kind->name; kind++)
			if (kind->opcode == opcode)
				return kind;
	return NULL;
}

static enum status run(struct firmware *firmware, const struct command_kind *kind,
		       const struct command *command)
{
	if (!kind)
		return STATUS_BAD_OPCODE;
	if (command->in_bytes < (kind->in_bytes ?: COMMAND_HEADER_BYTES))
		return STATUS_BAD_INPUT_LENGTH;
	if (command->out_bytes < (kind->out_bytes ?: COMMAND_HEADER_BYTES))
		return STATUS_BAD_OUTPUT_LENGTH;
	return kind->run(firmware, command);
}

void firmware_execute(struct firmware *firmware, const struct command *command)
{
	uint16_t opcode = field_get(command->in, nop_in_opcode);
	const struct command_kind *kind = find_kind(opcode);
	enum status status = run(firmware, kind, command);
	GString *line = trace_begin(firmware->adapter, "firmware");

	field_set(command->out, nop_out_status, status);

	trace_text(line, "command", kind ? kind->name : "unknown");
	trace_hex(line, "opcode", opcode);
	trace_hex(line, "modifier", field_get(command->in, nop_in_op_mod));
	trace_hex(line, "status", status);
	trace_end(firmware->adapter, line);
}
