/*
 * A message's number decides its bytes, and is its immediate and part of both its wr_ids. It holds
 * a slot until its send and its receive have completed, though that receive may get any message.
 */
#include "harness/lane.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
	LONGEST_MESSAGE = 60,
	LANDING_BYTES = 64,
	SOURCE_OFFSETS = 4093,
	/* Stock frees a receive's WQE before it has done with it, so none is reused at once. */
	DEPTH = 2 * LANE_SLOTS,
};

enum side {
	SENT,
	RECEIVED,
	SIDES
};

struct slot {
	atomic_int awaited;	   /* completions; it is free at zero */
	atomic_uint holder[SIDES]; /* the message's number, until that completion has come */
};

struct lane {
	struct link *link;
	struct slot slots[LANE_SLOTS];
	atomic_uint last_number;
	/* Of the messages that were posted and have not arrived. */
	atomic_uint sum_of_hashes;
	/* Each counts openings and closings, and so is odd while a batch or a poll is open. */
	atomic_uint batches, polls[SIDES];
};

/* Relaxed, so that the account does not order what the provider must order by itself. */
#define ADD(counter, amount) atomic_fetch_add_explicit(counter, amount, memory_order_relaxed)

static void count_opening(atomic_uint *count)
{
	if (ADD(count, 1) % 2)
		fail_msg("two batches or two polls were open on one queue");
}

static void count_closing(atomic_uint *count)
{
	ADD(count, 1);
}

static unsigned int peek(atomic_uint *count)
{
	return ADD(count, 0);
}

/* After a call that needs the queue, with the count from before it. */
static void expect_it_waited(atomic_uint *count, unsigned int before)
{
	if (before % 2 && peek(count) == before)
		fail_msg("a call began and ended inside another's batch or poll");
}

static uint32_t hash_of(uint32_t number)
{
	uint32_t mixed = number * 0x9e3779b1U;

	return (mixed ^ mixed >> 15) * 0x85ebca6bU;
}

static struct ibv_sge payload_of(const struct lane *lane, uint32_t number)
{
	return buffer_sge(lane->link->from.buffer, number % SOURCE_OFFSETS,
			  1 + (hash_of(number) >> 8) % LONGEST_MESSAGE);
}

static bool goes_inline(uint32_t number)
{
	return hash_of(number) >> 31;
}

struct lane *lane_new(void)
{
	struct lane *lane = OWN_ARRAY(struct lane, 1);

	lane->link = LINK_OPEN(.cap = { DEPTH, DEPTH, .max_send_sge = 1, .max_recv_sge = 1 },
			       .buffer_size = LANE_SLOTS * LANDING_BYTES);
	pattern_fill(lane->link->from.buffer->bytes, SOURCE_OFFSETS + LONGEST_MESSAGE,
		     lane->link->from.qp->qp_num);
	return lane;
}

static void after_call(const struct manner *manner)
{
	if (manner->between_calls)
		manner->between_calls(manner->argument);
}

/* Returns the new message's number, or zero if its slot is still in use. */
static uint32_t claim_slot(struct lane *lane)
{
	uint32_t number = ADD(&lane->last_number, 1) + 1;
	struct slot *slot = &lane->slots[number % LANE_SLOTS];

	if (!atomic_compare_exchange_strong(&slot->awaited, &(int){ 0 }, SIDES))
		return 0;
	FOR_EACH(holder, slot->holder)
		atomic_store_explicit(holder, number, memory_order_relaxed);
	ADD(&lane->sum_of_hashes, hash_of(number));
	return number;
}

static struct ibv_sge landing_of(const struct lane *lane, uint32_t number)
{
	return buffer_sge(lane->link->to.buffer, number % LANE_SLOTS * LANDING_BYTES,
			  LANDING_BYTES);
}

static void post_receive_for(struct lane *lane, uint32_t number)
{
	struct ibv_sge landing = landing_of(lane, number);

	post_receive(&lane->link->to,
		     &(struct ibv_recv_wr){ number, .sg_list = &landing, .num_sge = 1 });
}

static void post_chain(struct lane *lane, const uint32_t *numbers, int count)
{
	struct ibv_send_wr wrs[LONGEST_BURST], *unposted;
	struct ibv_sge payloads[LONGEST_BURST];
	unsigned int batches = peek(&lane->batches);

	for (int i = 0; i < count; i++) {
		payloads[i] = payload_of(lane, numbers[i]);
		wrs[i] = (struct ibv_send_wr){
			.wr_id = numbers[i],
			.next = i + 1 < count ? &wrs[i + 1] : NULL,
			.sg_list = &payloads[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND_WITH_IMM,
			.send_flags =
				IBV_SEND_SIGNALED | (goes_inline(numbers[i]) ? IBV_SEND_INLINE : 0),
			.imm_data = numbers[i],
		};
	}
	MUST(ibv_post_send(lane->link->from.qp, wrs, &unposted));
	expect_it_waited(&lane->batches, batches);
}

static void post_batch(struct lane *lane, const uint32_t *numbers, int count,
		       const struct manner *manner)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(lane->link->from.qp);

	ibv_wr_start(qp);
	count_opening(&lane->batches);
	after_call(manner);
	for (int i = 0; i < count; i++) {
		struct ibv_sge payload = payload_of(lane, numbers[i]);

		qp->wr_id = numbers[i];
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send_imm(qp, numbers[i]);
		after_call(manner);
		if (goes_inline(numbers[i]))
			ibv_wr_set_inline_data(qp, (void *)(uintptr_t)payload.addr, payload.length);
		else
			ibv_wr_set_sge(qp, payload.lkey, payload.addr, payload.length);
		after_call(manner);
	}
	count_closing(&lane->batches);
	MUST(ibv_wr_complete(qp));
}

int lane_send(struct lane *lane, const struct manner *manner)
{
	uint32_t numbers[LONGEST_BURST];
	int count = 0;

	while (count < manner->most && (numbers[count] = claim_slot(lane))) {
		post_receive_for(lane, numbers[count++]);
		after_call(manner);
	}
	if (!count)
		return 0;
	if (manner->extended)
		post_batch(lane, numbers, count, manner);
	else
		post_chain(lane, numbers, count);
	after_call(manner);
	return count;
}

static void check_arrival(struct lane *lane, const struct ibv_wc *wc)
{
	struct ibv_sge payload = payload_of(lane, wc->imm_data);
	uint8_t *landed = (uint8_t *)(uintptr_t)landing_of(lane, wc->wr_id).addr;
	size_t spare = LANDING_BYTES - payload.length;

	assert_int_equal(wc->byte_len, payload.length);
	assert_memory_equal(landed, (void *)(uintptr_t)payload.addr, payload.length);
	assert_int_equal(blank_span(landed + payload.length, spare), spare);
	memset(landed, BLANK, payload.length);
	ADD(&lane->sum_of_hashes, -hash_of(wc->imm_data));
}

static void account_for(struct lane *lane, enum side side, const struct ibv_wc *wc)
{
	struct slot *slot = &lane->slots[wc->wr_id % LANE_SLOTS];
	uint32_t holder = atomic_exchange_explicit(&slot->holder[side], 0, memory_order_relaxed);

	assert_int_equal(wc->status, IBV_WC_SUCCESS);
	assert_int_equal(wc->opcode, side == SENT ? IBV_WC_SEND : IBV_WC_RECV);
	if (!holder || wc->wr_id != holder)
		fail_msg("wr_id %" PRIu64 " has completed twice, or was never posted", wc->wr_id);
	if (side == RECEIVED)
		check_arrival(lane, wc);
	slot->awaited--;
}

static int poll_extended(struct ibv_cq_ex *cq, atomic_uint *polls, struct ibv_wc *wcs,
			 const struct manner *manner)
{
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });
	int count = 0;

	if (error == ENOENT)
		return 0;
	count_opening(polls);
	while (!error) {
		after_call(manner);
		wcs[count++] = cq_read_current(cq);
		after_call(manner);
		error = count < manner->most ? ibv_next_poll(cq) : ENOENT;
	}
	assert_int_equal(error, ENOENT);
	count_closing(polls);
	ibv_end_poll(cq);
	return count;
}

static int poll_side(struct lane *lane, enum side side, const struct manner *manner)
{
	struct ibv_cq *cq = side == SENT ? lane->link->from.cq : lane->link->to.cq;
	atomic_uint *polls = &lane->polls[side];
	unsigned int before = peek(polls);
	struct ibv_wc wcs[LONGEST_BURST];
	int count = manner->extended ? poll_extended((struct ibv_cq_ex *)cq, polls, wcs, manner)
				     : cq_poll(cq, POLL_CQ, manner->most, wcs);

	if (count)
		expect_it_waited(polls, before);
	after_call(manner);
	for (int i = 0; i < count; i++)
		account_for(lane, side, &wcs[i]);
	return count;
}

int lane_poll(struct lane *lane, const struct manner *manner)
{
	return poll_side(lane, SENT, manner) + poll_side(lane, RECEIVED, manner);
}

void lane_churn_qp(struct lane *lane)
{
	struct ibv_qp *qp = idle_qp_on(&near, lane->link->from.cq);
	unsigned int polls = peek(&lane->polls[SENT]);

	release(qp);
	expect_it_waited(&lane->polls[SENT], polls);
}

void lane_drain(struct lane *lane)
{
	unsigned int rounds = 0;

	FOR_EACH(slot, lane->slots)
		while (slot->awaited)
			if (!lane_poll(lane, &(struct manner){ .most = LONGEST_BURST }))
				wait_for_adapter(&rounds);
	expect_empty(lane->link->from.cq);
	expect_empty(lane->link->to.cq);
	assert_int_equal(lane->sum_of_hashes, 0);
}
