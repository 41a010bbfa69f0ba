/* Finds a command's implementation, checks its lengths, and reports its status. */
#include "engine/qp.h"
#include "engine/trace.h"
#include "firmware/commands.h"
#include "firmware/eq.h"
#include "firmware/umem.h"

/* 0 is left unused, so that a field that was not filled in names no object. */
#define FIRST_NUMBER 1

static const struct command_kind *const command_tables[] = {
	adapter_opcodes, capability_opcodes, port_opcodes, eq_opcodes,	 cq_opcodes,
	qp_opcodes,	 sq_opcodes,	     srq_opcodes,  mkey_opcodes, umem_opcodes,
	number_opcodes,	 counter_opcodes,    dct_opcodes,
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
	table_init(&firmware->eqs, FIRST_NUMBER, 1 << LOG_MAX_EQS);
	table_init(&firmware->umems, FIRST_NUMBER, 1 << LOG_MAX_DEVX_OBJECTS);
	table_init(&firmware->user_contexts, FIRST_NUMBER, 1 << LOG_MAX_DEVX_OBJECTS);
	table_init(&firmware->flow_counters, FIRST_NUMBER, 1 << LOG_MAX_DEVX_OBJECTS);
	table_init(&firmware->tirs, FIRST_NUMBER, 1 << LOG_MAX_DEVX_OBJECTS);
	sma_init(&firmware->sma, adapter);
}

/* Dependents go first. */
static void destroy_objects(struct firmware *firmware)
{
	struct adapter *adapter = firmware->adapter;

	TABLE_FOREACH(struct qp, qp, &adapter->qps)
		qp_destroy(qp);
	TABLE_FOREACH(struct srq, srq, &adapter->srqs)
		srq_destroy(srq);
	TABLE_FOREACH(struct cq, cq, &adapter->cqs)
		cq_destroy(cq);
	TABLE_FOREACH(struct mkey, mkey, &adapter->mkeys)
		mkey_destroy(mkey);
	TABLE_FOREACH(struct uar, uar, &adapter->uars)
		uar_destroy(uar);
	TABLE_FOREACH(struct eq, eq, &firmware->eqs)
		eq_destroy(firmware, eq);
	TABLE_FOREACH(void, counter, &firmware->flow_counters)
		g_free(counter);
	for (uint32_t i = 0; i < firmware->umems.slots->len; i++)
		umem_destroy(firmware, FIRST_NUMBER + i);
}

void firmware_release(struct firmware *firmware)
{
	destroy_objects(firmware);
	table_release(&firmware->eqs);
	table_release(&firmware->umems);
	table_release(&firmware->user_contexts);
	table_release(&firmware->flow_counters);
	table_release(&firmware->tirs);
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
