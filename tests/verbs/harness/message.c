/* Builds messages and checks their outcome. */
#include "harness/message.h"

#include <stdatomic.h>

enum {
	SPARE_BYTES = 2 * MOST_PIECES
};

static const struct opcode_traits {
	uint64_t send_op;
	enum ibv_wc_opcode completes_as;
	bool fetches, atomic, addressed, immediate;
} traits[] = {
	[IBV_WR_SEND] = { .send_op = IBV_QP_EX_WITH_SEND, IBV_WC_SEND },
	[IBV_WR_SEND_WITH_IMM] = { IBV_QP_EX_WITH_SEND_WITH_IMM, IBV_WC_SEND, .immediate = true },
	[IBV_WR_SEND_WITH_INV] = { .send_op = IBV_QP_EX_WITH_SEND_WITH_INV, IBV_WC_SEND },
	[IBV_WR_RDMA_WRITE] = { IBV_QP_EX_WITH_RDMA_WRITE, IBV_WC_RDMA_WRITE, .addressed = true },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE,
					 .addressed = true, .immediate = true },
	[IBV_WR_RDMA_READ] = { IBV_QP_EX_WITH_RDMA_READ, IBV_WC_RDMA_READ, .addressed = true,
			       .fetches = true },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP, IBV_WC_COMP_SWAP,
					.addressed = true, .fetches = true, .atomic = true },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD, IBV_WC_FETCH_ADD,
					  .addressed = true, .fetches = true, .atomic = true },
};

bool opcode_suits_variant(enum ibv_wr_opcode opcode)
{
	return send_ops_of(variant_qp_type()) & traits[opcode].send_op;
}

bool opcode_is_atomic(enum ibv_wr_opcode opcode)
{
	return traits[opcode].atomic;
}

bool opcode_pushes(enum ibv_wr_opcode opcode)
{
	return !traits[opcode].fetches;
}

bool opcode_takes_receive(enum ibv_wr_opcode opcode)
{
	return !traits[opcode].addressed || traits[opcode].immediate;
}

unsigned int opcode_right(enum ibv_wr_opcode opcode)
{
	if (traits[opcode].fetches)
		return traits[opcode].atomic ? IBV_ACCESS_REMOTE_ATOMIC : IBV_ACCESS_REMOTE_READ;
	return traits[opcode].addressed ? IBV_ACCESS_REMOTE_WRITE : 0;
}

static const struct opcode_traits *traits_of(const struct message *message)
{
	return &traits[message->shape.opcode];
}

/* The bytes that precede the payload in a receive buffer. */
static size_t headroom(const struct message *message)
{
	return message->link->to.qp->qp_type == IBV_QPT_UD ? GRH_BYTES : 0;
}

static void fill_payload(const struct message *message, void *payload)
{
	if (message->shape.payload)
		memcpy(payload, message->shape.payload, message->shape.length);
	else
		pattern_fill(payload, message->shape.length, message->seed);
}

static void *new_payload(const struct message *message)
{
	void *payload = g_malloc(message->shape.length);

	fill_payload(message, payload);
	return payload;
}

/* A value that uses all 64 bits and is the message's own. */
static uint64_t token(const struct message *message, uint8_t purpose)
{
	uint64_t value;

	pattern_fill(&value, sizeof(value), message->seed ^ (uint32_t)purpose << 24);
	return value;
}

enum token_purpose {
	PAYLOAD,
	SEND_ID,
	RECEIVE_ID,
	IMMEDIATE,
	OPERAND
};

static void take_memory(struct message *message)
{
	const struct shape *shape = &message->shape;
	void *payload = new_payload(message);
	size_t room = headroom(message) + (shape->exact_receive ? 0 : SPARE_BYTES);
	struct link *link = message->link;

	region_take(&message->local, &link->from, shape->length,
		    shape->pieces ?: shape->length > 0);
	if (traits_of(message)->addressed)
		region_take(&message->remote, &link->to, shape->length, 1);
	else
		room += shape->length;
	if (opcode_takes_receive(shape->opcode))
		region_take(&message->landing, &link->to, room, shape->receive_pieces ?: room > 0);
	region_write(traits_of(message)->fetches ? &message->remote : &message->local, payload,
		     shape->length);
	g_free(payload);
}

static void set_target(struct message *message)
{
	const struct end *to = &message->link->to;
	struct ibv_send_wr *wr = &message->wr;

	if (traits_of(message)->atomic) {
		bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

		wr->wr.atomic.remote_addr = message->remote.sges[0].addr;
		wr->wr.atomic.rkey = to->buffer->mr->rkey;
		wr->wr.atomic.compare_add = token(message, swaps ? PAYLOAD : OPERAND);
		wr->wr.atomic.swap = swaps ? token(message, OPERAND) : 0;
	} else if (traits_of(message)->addressed) {
		wr->wr.rdma.remote_addr = message->remote.sges[0].addr;
		wr->wr.rdma.rkey = to->buffer->mr->rkey;
	} else if (to->qp->qp_type == IBV_QPT_UD) {
		wr->wr.ud.ah = message->link->from.ah;
		wr->wr.ud.remote_qpn = to->qp->qp_num;
		wr->wr.ud.remote_qkey = to->attr.qkey;
	}
	if (to->xrcd)
		MUST(ibv_get_srq_num(to->srq, &wr->qp_type.xrc.remote_srqn));
}

void message_init(struct message *message, struct link *link, struct shape shape)
{
	static atomic_uint last_seed;

	if (opcode_is_atomic(shape.opcode))
		shape.length = ATOMIC_BYTES;
	message->link = link;
	message->shape = shape;
	/* Relaxed, so as not to order the threads and hide the provider's races. */
	message->seed = atomic_fetch_add_explicit(&last_seed, 1, memory_order_relaxed);
	message->landing.pieces = 0;
	take_memory(message);

	message->wr = (struct ibv_send_wr){
		.wr_id = token(message, SEND_ID),
		.sg_list = message->local.sges,
		.num_sge = message->local.pieces,
		.opcode = shape.opcode,
		.send_flags = shape.flags | (shape.unsignalled ? 0 : IBV_SEND_SIGNALED),
		.imm_data = (__be32)token(message, IMMEDIATE),
	};
	set_target(message);
	message->receive_wr = (struct ibv_recv_wr){
		.wr_id = token(message, RECEIVE_ID),
		.sg_list = message->landing.sges,
		.num_sge = message->landing.pieces,
	};
}

struct message *messages_new(struct link *link, struct shape shape, int count)
{
	struct message *messages = OWN_ARRAY(struct message, count);

	for (int i = 0; i < count; i++)
		message_init(&messages[i], link, shape);
	return messages;
}

struct message *message_new(struct link *link, struct shape shape)
{
	return messages_new(link, shape, 1);
}

uint32_t *message_rkey(struct message *message)
{
	struct ibv_send_wr *wr = &message->wr;

	return opcode_is_atomic(wr->opcode) ? &wr->wr.atomic.rkey : &wr->wr.rdma.rkey;
}

static void check_requester_bytes(const struct message *message)
{
	void *payload = new_payload(message);

	if (traits_of(message)->fetches)
		region_expect(&message->local, payload, message->shape.length);
	g_free(payload);
}

void message_check_sent(const struct message *message, const struct ibv_wc *wc)
{
	assert_string_equal(ibv_wc_status_str(wc->status), ibv_wc_status_str(IBV_WC_SUCCESS));
	assert_int_equal(wc->wr_id, message->wr.wr_id);
	assert_int_equal(wc->qp_num, message->link->from.qp->qp_num);
	assert_int_equal(wc->opcode, traits_of(message)->completes_as);
	if (traits_of(message)->fetches)
		assert_int_equal(wc->byte_len, message->shape.length);
	check_requester_bytes(message);
}

static uint64_t atomic_outcome(const struct message *message)
{
	const struct ibv_send_wr *wr = &message->wr;
	uint64_t before = token(message, PAYLOAD);

	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		return before + wr->wr.atomic.compare_add;
	return before == wr->wr.atomic.compare_add ? wr->wr.atomic.swap : before;
}

static void check_remote_bytes(const struct message *message)
{
	const void *target = (const void *)(uintptr_t)message->remote.sges[0].addr;
	void *expected = new_payload(message);
	size_t length = message->shape.length;
	unsigned int rounds = 0;

	if (traits_of(message)->atomic)
		*(uint64_t *)expected = atomic_outcome(message);
	/* The requester may hear that a write is done before its bytes have landed. */
	while (!traits_of(message)->fetches && memchr(target, BLANK, length))
		wait_for_adapter(&rounds);
	region_expect(&message->remote, expected, length);
	g_free(expected);
}

void message_check_one_sided(const struct message *message)
{
	check_requester_bytes(message);
	check_remote_bytes(message);
}

static void check_landed_bytes(const struct message *message)
{
	size_t skipped = headroom(message), length = skipped + message->shape.length;
	uint8_t *expected = g_malloc(length);

	region_read(&message->landing, expected, skipped);
	fill_payload(message, expected + skipped);
	region_expect(&message->landing, expected, length);
	g_free(expected);
}

static unsigned int expected_flags(const struct message *message)
{
	if (message->wr.opcode == IBV_WR_SEND_WITH_INV)
		return IBV_WC_WITH_INV;
	return traits_of(message)->immediate ? IBV_WC_WITH_IMM : 0;
}

void message_check_received(const struct message *message, const struct ibv_wc *wc)
{
	const struct link *link = message->link;
	bool written = traits_of(message)->addressed;

	assert_string_equal(ibv_wc_status_str(wc->status), ibv_wc_status_str(IBV_WC_SUCCESS));
	assert_int_equal(wc->wr_id, message->receive_wr.wr_id);
	/* A frame's CQE holds its flow tag there. */
	if (link->to.qp->qp_type != IBV_QPT_RAW_PACKET)
		assert_int_equal(wc->qp_num, link->to.qp->qp_num);
	assert_int_equal(wc->opcode, written ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	assert_int_equal(wc->byte_len, headroom(message) + message->shape.length);
	assert_int_equal(wc->wc_flags & ~(IBV_WC_GRH | IBV_WC_IP_CSUM_OK), expected_flags(message));
	if (expected_flags(message))
		assert_int_equal(wc->imm_data, message->wr.imm_data); /* or invalidated_rkey */
	if (headroom(message)) {
		assert_int_equal(wc->src_qp, link->from.qp->qp_num);
		assert_int_equal(!!(wc->wc_flags & IBV_WC_GRH), link->from.attr.ah_attr.is_global);
	}

	if (written) {
		check_remote_bytes(message);
		region_expect_blank(&message->landing);
	} else {
		check_landed_bytes(message);
	}
}

struct message *messages_new_stamped(struct link *link, uint32_t length, int count)
{
	struct message *messages =
		messages_new(link, SHAPE(SEND_WITH_IMM, .length = length), count);

	for (int i = 0; i < count; i++) {
		messages[i].receive_wr.wr_id = i;
		messages[i].wr.imm_data = messages[i].seed;
	}
	return messages;
}

void message_check_stamped(const struct message *message, const struct ibv_wc *wc)
{
	struct message as_received = {
		.link = message->link,
		.shape = message->shape,
		.seed = wc->imm_data,
		.wr.imm_data = wc->imm_data,
		.receive_wr.wr_id = message->receive_wr.wr_id,
		.remote = message->remote,
		.landing = message->landing,
	};

	message_check_received(&as_received, wc);
}
