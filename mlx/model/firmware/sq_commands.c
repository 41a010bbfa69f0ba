/* Lone send queues. On InfiniBand the driver makes just one, to test write combining with NOPs. */
#include "engine/qp.h"
#include "firmware/commands.h"

enum sq_state {
	SQ_RESET = 0,
	SQ_READY = 1,
	SQ_ERROR = 3,
};

static struct qp *find_sq(const struct firmware *firmware, const struct command *command)
{
	struct qp *sq = command_object(command, &firmware->adapter->qps);

	return sq && sq->context.transport == TRANSPORT_RAW ? sq : NULL;
}

static enum status create_sq(struct firmware *firmware, const struct command *command)
{
	struct adapter *adapter = firmware->adapter;
	const uint8_t *sqc = command->in + FIELD_START(create_sq_in_ctx);
	const uint8_t *wq = sqc + FIELD_START(sqc_wq);
	const struct ring_place place = wq_ring_place(wq);
	struct qp_context context = {
		.transport = TRANSPORT_RAW,
		.pd = field_get(wq, wq_pd),
		.user_index = field_get(sqc, sqc_user_index),
		.uar = table_find(&adapter->uars, field_get(wq, wq_uar_page)),
		.send_cq = table_find(&adapter->cqs, field_get(sqc, sqc_cqn)),
		.send_blocks = 1U << field_get(wq, wq_log_wq_sz),
	};
	enum status status;
	struct qp *sq;

	if (context.send_blocks > 1 << LOG_MAX_QUEUE_DEPTH ||
	    1 << field_get(wq, wq_log_wq_stride) != SEND_BLOCK_BYTES)
		return STATUS_BAD_PARAMETER;
	if (!context.uar || !context.send_cq ||
	    !decode_record(firmware, wq, &wq_record, &context.record))
		return STATUS_NO_SUCH_OBJECT;
	status = command_ring(firmware, command, &place, &context.buffer);
	if (status)
		return status;

	sq = qp_create(adapter, &context);
	if (!sq) {
		buffer_release(&context.buffer);
		return STATUS_LIMIT_EXCEEDED;
	}
	return command_created(command, sq->number);
}

static enum status modify_sq(struct firmware *firmware, const struct command *command)
{
	struct qp *sq = find_sq(firmware, command);

	if (!sq)
		return STATUS_NO_SUCH_OBJECT;

	switch (field_get(command->in + FIELD_START(modify_sq_in_ctx), sqc_state)) {
	case SQ_RESET:
		qp_set_state(sq, IBV_QPS_RESET);
		return STATUS_OK;
	case SQ_READY:
		qp_set_state(sq, IBV_QPS_RTS);
		return STATUS_OK;
	case SQ_ERROR:
		qp_set_state(sq, IBV_QPS_ERR);
		return STATUS_OK;
	default:
		return STATUS_BAD_PARAMETER;
	}
}

static enum status destroy_sq(struct firmware *firmware, const struct command *command)
{
	struct qp *sq = find_sq(firmware, command);

	if (!sq)
		return STATUS_NO_SUCH_OBJECT;
	qp_destroy(sq);
	return STATUS_OK;
}

const struct command_kind sq_opcodes[] = {
	{ OPCODE(CREATE_SQ), create_sq, .in_bytes = RING_COMMAND_BYTES },
	{ OPCODE(MODIFY_SQ), modify_sq, .in_bytes = FIELD_END(modify_sq_in_ctx) },
	{ OPCODE(DESTROY_SQ), .run = destroy_sq },
	{ 0 },
};
