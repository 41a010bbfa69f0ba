/*
 * Puts stores together into doorbells and BlueFlame copies. A copy begins exactly like a doorbell,
 * so its first eight bytes ring at once, and the rest are compared with the ring as they arrive.
 */
#include "engine/uar_store.h"

#include <string.h>

#include "engine/completion.h"
#include "engine/send_queue.h"
#include "engine/trace.h"
#include "engine/wqe.h"

/* A CPU without 64-bit stores may ring in two of these. */
#define HALF_DOORBELL_BYTES (DOORBELL_BYTES / 2)

/* The last doorbell on a register, and the copy that may follow it. */
struct register_state {
	bool rung;
	unsigned int start; /* the half's offset in the page */
	bool repeats_half;  /* the doorbell before it used the same half */
	bool refused;	    /* a fault was reported, so the rest of the copy is ignored */
	struct wqe_header header;
	unsigned int stored;	      /* bytes so far */
	uint8_t ring[UAR_HALF_BYTES]; /* the WQE as the ring held it at the doorbell */
};

struct uar_stores {
	struct register_state registers[UAR_REGISTERS];
	unsigned int split_offset; /* where half a doorbell waits for its other half, or 0 */
	uint8_t split[DOORBELL_BYTES];
};

static struct register_state *register_at(const struct uar *uar, unsigned int offset)
{
	return &uar->stores->registers[(offset - UAR_REGISTERS_OFFSET) / UAR_REGISTER_BYTES];
}

static unsigned int copy_bytes(const struct register_state *state)
{
	return wqe_blocks(&state->header) * SEND_BLOCK_BYTES;
}

static void refuse_copy(struct uar *uar, struct register_state *state, const char *rule)
{
	adapter_fault(uar->adapter, "QP 0x%x: the BlueFlame copy of WQE %u %s", state->header.qpn,
		      state->header.index, rule);
	state->refused = true;
}

static void check_same_register(struct qp *qp, unsigned int offset)
{
	unsigned int start = offset - offset % UAR_REGISTER_BYTES;

	if (qp->sq.register_offset && qp->sq.register_offset != start)
		adapter_fault(qp->adapter, "QP 0x%x: its doorbell moved from register %#x to %#x",
			      qp->number, qp->sq.register_offset, start);
	qp->sq.register_offset = start;
}

static void ring_send(struct uar *uar, unsigned int offset, const uint8_t *doorbell)
{
	struct register_state *state = register_at(uar, offset);
	struct qp *qp;

	/* Only now is a short copy sure to be over: its writer may just have been preempted. */
	if (!state->refused && state->stored > DOORBELL_BYTES && state->stored < copy_bytes(state))
		refuse_copy(uar, state, "stopped short of its whole blocks");

	qp = uar_ring_send(uar, doorbell, DOORBELL_BYTES, true);
	*state = (struct register_state){
		.rung = true,
		.start = offset,
		.repeats_half = state->rung && state->start == offset,
		.refused = !qp,
		.header = wqe_decode_header(doorbell),
		.stored = DOORBELL_BYTES,
	};
	if (!qp)
		return;
	check_same_register(qp, offset);
	send_queue_read(qp, state->header.index, state->ring,
			MIN(copy_bytes(state), UAR_HALF_BYTES) / SEND_BLOCK_BYTES);
}

/*
 * The adapter executes the copy, not the ring's WQE. Linux relies on that to detect write
 * combining: it posts NOPs of which only the copies ask for a completion.
 */
static void heed_signalled_nop(struct uar *uar, struct register_state *state, const uint8_t *bytes,
			       unsigned int size)
{
	const unsigned int flags = offsetof(struct mlx5_wqe_ctrl_seg, fm_ce_se);
	struct qp *qp = table_find(&uar->adapter->qps, state->header.qpn);

	if (!qp || state->header.opcode != MLX5_OPCODE_NOP || flags < state->stored ||
	    flags >= state->stored + size ||
	    !(bytes[flags - state->stored] & ~state->ring[flags] & MLX5_WQE_CTRL_CQ_UPDATE))
		return;

	state->ring[flags] |= MLX5_WQE_CTRL_CQ_UPDATE;
	cq_complete(qp->context.send_cq, &(struct completion){
						 .opcode = MLX5_CQE_REQ,
						 .wqe_opcode = MLX5_OPCODE_NOP,
						 .qpn = qp->number,
						 .user_index = qp->context.user_index,
						 .wqe_index = state->header.index,
					 });
}

/* The last block's padding is never read, so it may hold anything. */
static bool equals_ring(const struct register_state *state, const uint8_t *bytes, unsigned int size)
{
	return state->stored >= state->header.units * WQE_UNIT_BYTES ||
	       memcmp(state->ring + state->stored, bytes, size) == 0;
}

static void trace_copy(const struct uar *uar, const struct register_state *state)
{
	GString *line = trace_begin(uar->adapter, "blueflame");

	trace_hex(line, "qpn", state->header.qpn);
	trace_number(line, "index", state->header.index);
	trace_hex(line, "offset", state->start);
	trace_number(line, "bytes", state->stored);
	trace_end(uar->adapter, line);
}

static void continue_copy(struct uar *uar, unsigned int offset, const uint8_t *bytes,
			  unsigned int size)
{
	struct register_state *state = register_at(uar, offset);

	if (state->refused)
		return;
	if (offset != state->start + state->stored) {
		refuse_copy(uar, state, "is not in ascending order");
		return;
	}

	heed_signalled_nop(uar, state, bytes, size);
	if (state->repeats_half)
		refuse_copy(uar, state, "went to the same half as the doorbell before it");
	else if (copy_bytes(state) > UAR_HALF_BYTES)
		refuse_copy(uar, state, "does not fit half a register");
	else if (state->stored >= copy_bytes(state))
		refuse_copy(uar, state, "runs past its last block");
	else if (!equals_ring(state, bytes, size))
		refuse_copy(uar, state, "differs from the ring's");

	state->stored += size;
	if (state->stored == copy_bytes(state))
		trace_copy(uar, state);
}

static bool starts_doorbell(unsigned int offset)
{
	return offset == UAR_ARM_OFFSET ||
	       (offset >= UAR_REGISTERS_OFFSET && offset % UAR_HALF_BYTES == 0);
}

static void ring(struct uar *uar, unsigned int offset, const uint8_t *doorbell)
{
	if (offset == UAR_ARM_OFFSET)
		uar_ring_arm(uar, doorbell, true);
	else
		ring_send(uar, offset, doorbell);
}

/* Returns whether the store was the half that was due. */
static bool finish_split_doorbell(struct uar *uar, unsigned int offset, const uint8_t *bytes,
				  unsigned int size)
{
	struct uar_stores *stores = uar->stores;
	unsigned int start = stores->split_offset;

	stores->split_offset = 0;
	if (offset != start + HALF_DOORBELL_BYTES || size != HALF_DOORBELL_BYTES) {
		adapter_fault(
			uar->adapter,
			"UAR %u: a store to %#x came between the halves of the doorbell at %#x",
			uar->number, offset, start);
		return false;
	}
	memcpy(stores->split + HALF_DOORBELL_BYTES, bytes, size);
	ring(uar, start, stores->split);
	return true;
}

void uar_store(struct uar *uar, unsigned int offset, const uint8_t *bytes, unsigned int size)
{
	if (!uar->stores)
		uar->stores = g_new0(struct uar_stores, 1);
	if (uar->stores->split_offset && finish_split_doorbell(uar, offset, bytes, size))
		return;

	if (size < HALF_DOORBELL_BYTES || offset % size) {
		adapter_fault(uar->adapter, "UAR %u: a store of %u bytes to %#x is not whole words",
			      uar->number, size, offset);
	} else if (starts_doorbell(offset) && size == DOORBELL_BYTES) {
		ring(uar, offset, bytes);
	} else if (starts_doorbell(offset)) {
		uar->stores->split_offset = offset;
		memcpy(uar->stores->split, bytes, size);
	} else if (offset >= UAR_REGISTERS_OFFSET && register_at(uar, offset)->rung) {
		continue_copy(uar, offset, bytes, size);
	} else {
		adapter_fault(uar->adapter, "UAR %u: a store to %#x is not the start of a doorbell",
			      uar->number, offset);
	}
}
