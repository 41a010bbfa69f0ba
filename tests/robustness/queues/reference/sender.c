#include "sender.h"

#include "check.h"

enum {
	BLOCK = MLX5_SEND_WQE_BB,
	HALF_REGISTER = REGISTER_SIZE / 2,
	DOORBELL_SIZE = 8,
};

/* A request that is both invalid and without room may be refused for either reason. */
struct verdict {
	bool invalid, full;
};

static uint32_t blocks_of(size_t size)
{
	return (size + BLOCK - 1) / BLOCK;
}

static bool has_room(struct sender *sender, size_t size)
{
	const struct request *oldest = g_queue_peek_head(&sender->requests);
	uint16_t used = oldest ? sender->next.index - oldest->index : 0;

	return sender->requests.length < sender->next.cap.max_send_wr &&
	       used + blocks_of(size) <= sender->ring.entries;
}

static struct verdict append(struct sender *sender, const struct ibv_send_wr *wr)
{
	struct request request;
	struct wqe *wqe = &request.wqe;

	if (!sender->ready)
		return (struct verdict){ .invalid = true };
	if (!wqe_encode(wqe, &sender->next, wr) || blocks_of(wqe->size) > sender->ring.entries)
		return (struct verdict){
			.invalid = true,
			.full = sender->next.api == POST_WR && !has_room(sender, wqe->header_size),
		};
	if (!has_room(sender, wqe->size))
		return (struct verdict){ .full = true };

	request.wr_id = wr->wr_id;
	request.opcode = wr->opcode;
	request.index = sender->next.index;
	sender->next.index += blocks_of(wqe->size);
	sender->next.follows_key_change = is_key_change(wr->opcode);
	g_queue_push_tail(&sender->requests, g_memdup2(&request, sizeof(request)));
	return (struct verdict){ 0 };
}

static void check_wqe(const struct sender *sender, const struct request *request)
{
	const struct wqe *wqe = &request->wqe;

	for (size_t offset = 0; offset < wqe->size; offset += BLOCK) {
		const uint8_t *block = ring_entry(&sender->ring, request->index + offset / BLOCK);

		for (size_t i = offset; i < MIN(wqe->size, offset + BLOCK); i++)
			if (!wqe->ignored[i] && block[i - offset] != wqe->bytes[i])
				fail_msg("byte %zu of WQE %#x (opcode %d) is %#x, not %#x", i,
					 request->index, request->opcode, block[i - offset],
					 wqe->bytes[i]);
	}
}

/* Until it is polled, nothing may touch a WQE. */
static void check_ring(const struct sender *sender)
{
	for (const GList *link = sender->requests.head; link; link = link->next)
		check_wqe(sender, link->data);
	assert_int_equal(be32toh(*sender->ring.record), sender->next.index);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	static const uint8_t zeros[HALF_REGISTER];

	return !memcmp(bytes, zeros, size);
}

/* A half holds the first bytes of the WQE, or by BlueFlame all its blocks. */
static void check_half(const struct sender *sender, const uint8_t *half, const struct request *last)
{
	size_t written = DOORBELL_SIZE;

	assert_memory_equal(half, last->wqe.bytes, DOORBELL_SIZE);
	if (!is_zero(half + written, HALF_REGISTER - written)) {
		written = blocks_of(last->wqe.size) * BLOCK;
		assert_in_range(written, BLOCK, HALF_REGISTER);
		for (size_t i = 0; i < written / BLOCK; i++)
			assert_memory_equal(half + i * BLOCK,
					    ring_entry(&sender->ring, last->index + i), BLOCK);
	}
	assert_true(is_zero(half + written, HALF_REGISTER - written));
}

/* `last` is null if nothing was posted. Leaves the registers blank for the next check. */
static void check_doorbell(const struct sender *sender, const struct request *last)
{
	unsigned int doorbells = 0;

	for (size_t offset = 0; offset < (size_t)REGISTERS * REGISTER_SIZE;
	     offset += HALF_REGISTER) {
		uint8_t *half = sender->registers + offset;

		if (is_zero(half, HALF_REGISTER))
			continue;
		doorbells++;
		if (last)
			check_half(sender, half, last);
		memset(half, 0, HALF_REGISTER);
	}
	assert_int_equal(doorbells, last != NULL);
}

void sender_post(struct sender *sender, enum post_api api, struct ibv_send_wr *chain)
{
	const struct sender before = *sender;
	struct ibv_send_wr *refused, *unposted = NULL;
	struct verdict verdict = { 0 };
	int error = post_requests(sender->qp, api, chain, &unposted);

	sender->next.api = api;
	for (refused = chain; refused; refused = refused->next) {
		verdict = append(sender, refused);
		if (verdict.invalid || verdict.full)
			break;
	}
	if (refused && api == POST_WR) {
		while (sender->requests.length > before.requests.length)
			g_free(g_queue_pop_tail(&sender->requests));
		sender->next = before.next;
		refused = chain;
	}
	if (!verdict.full || error != ENOMEM)
		assert_int_equal(error, verdict.invalid ? EINVAL : verdict.full ? ENOMEM : 0);
	assert_ptr_equal(unposted, refused);
	check_ring(sender);
	check_doorbell(sender, refused == chain ? NULL : g_queue_peek_tail(&sender->requests));
}

void sender_abort(struct sender *sender, const struct ibv_send_wr *chain)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(sender->qp);

	ibv_wr_start(qp);
	for (const struct ibv_send_wr *wr = chain; wr; wr = wr->next)
		build_request(qp, wr);
	ibv_wr_abort(qp);
	check_ring(sender);
	check_doorbell(sender, NULL);
}

void sender_retire(struct sender *sender, const struct request *request)
{
	for (int count = g_queue_index(&sender->requests, request) + 1; count; count--) {
		g_free(g_queue_pop_head(&sender->requests));
		sender->executed--;
	}
}

void sender_reset(struct sender *sender)
{
	g_queue_clear_full(&sender->requests, g_free);
	sender->executed = 0;
	sender->ready = sender->flushing = sender->next.follows_key_change = false;
	sender->next.index = 0;
}
