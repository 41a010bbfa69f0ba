/*
 * Known faults of ConnectX drivers that only a hand-made CQE can provoke. Each test runs with both
 * CQE sizes and both polling interfaces, at every position around every wrap. The reference makes
 * most of the checks.
 */
#include "check.h"
#include "cqes.h"
#include "support/must.h"
#include "wraps.h"

enum {
	DEPTH = 7,
	BUFFER_SIZE = 16,
	LARGE_SRQ = 1023,
	NO_QUEUE = 0x1234,
	/* Two laps of the CQ, so that each wrap is crossed from every slot with either owner bit.
	 */
	POSITIONS = 2 * (DEPTH + 1),
};

struct scenario {
	void (*run)(struct rig *rig, enum poll_api api);
	bool uses_srq, out_of_order;
	uint32_t receives; /* of each QP, if not DEPTH */
	uint64_t more_wc_flags;
};

static const struct cqe_plan small_message = {
	.receive_kind = MLX5_CQE_RESP_SEND,
	.byte_count = BUFFER_SIZE,
	.scatter = MLX5_INLINE_SCATTER_32,
};

static unsigned int unpolled(const struct rig *rig)
{
	return rig->poller.completions.length;
}

static void post_receives(struct rig *rig, struct rig_qp *qp, unsigned int count)
{
	static uint64_t wr_id;

	while (count--) {
		size_t offset = ++wr_id * BUFFER_SIZE % MEMORY_SIZE;
		struct ibv_sge sge = { (uintptr_t)&rig->poller.memory[offset], BUFFER_SIZE, 1 };

		receiver_post(qp->receiver, &(struct ibv_recv_wr){ wr_id, NULL, &sge, 1 });
	}
}

static void receive(struct rig *rig, struct rig_qp *qp, unsigned int count)
{
	unsigned int before = unpolled(rig);
	struct cqe_plan plan = small_message;

	post_receives(rig, qp, count);
	for (plan.junk_seed = before; plan.junk_seed < before + count; plan.junk_seed++)
		complete_receive(rig, qp, &plan);
	assert_int_equal(unpolled(rig), before + count);
}

static void drain(struct rig *rig, enum poll_api api)
{
	poller_poll(&rig->poller, api, MOST_POLLED);
	assert_int_equal(unpolled(rig), 0);
}

static void unknown_queue_loses_nothing(struct rig *rig, enum poll_api api)
{
	receive(rig, rig->qps, 2);
	write_stray_cqe(rig, NO_QUEUE, MLX5_CQE_RESP_SEND, 0);
	receive(rig, rig->qps, 1);
	poller_poll(&rig->poller, api, MOST_POLLED);
	if (api == POLL_CQ)
		poller_poll(&rig->poller, api, MOST_POLLED);
	assert_int_equal(unpolled(rig), 1);
	drain(rig, api);
}

static void unknown_queue_is_consumed_before_arming(struct rig *rig, enum poll_api api)
{
	write_stray_cqe(rig, NO_QUEUE, MLX5_CQE_REQ, 0);
	drain(rig, api);
	poller_arm(&rig->poller);
}

static void receives_complete_out_of_order(struct rig *rig, enum poll_api api)
{
	struct cqe_plan newest = small_message;

	newest.receives_skipped = DEPTH;
	post_receives(rig, rig->qps, DEPTH);
	for (; newest.junk_seed < DEPTH; newest.junk_seed++)
		complete_receive(rig, rig->qps, &newest);
	assert_int_equal(unpolled(rig), DEPTH);
	drain(rig, api);
	receive(rig, rig->qps, DEPTH);
	drain(rig, api);
}

/* The oldest receive stays due while the queue is kept full. The reference checks its slot. */
static void reposts_never_lap_a_late_receive(struct rig *rig, enum poll_api api)
{
	const struct receiver *receiver = rig->qps->receiver;
	struct cqe_plan second_oldest = small_message;

	assert_int_equal(receiver->ring.entries, 2 * receiver->capacity);
	second_oldest.receives_skipped = 1;
	post_receives(rig, rig->qps, receiver->capacity);
	for (; receiver->receives.length > 1; second_oldest.junk_seed++) {
		complete_receive(rig, rig->qps, &second_oldest);
		drain(rig, api);
		post_receives(rig, rig->qps, 1);
	}
	complete_receive(rig, rig->qps, &small_message);
	drain(rig, api);
	post_receives(rig, rig->qps, receiver->capacity);
	assert_int_equal(receiver->receives.length, receiver->capacity);
}

static void page_faults_repost_silently(struct rig *rig, enum poll_api api)
{
	const struct cqe_plan page_fault = {
		.syndrome = MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR,
		.vendor_syndrome = MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT,
	};

	post_receives(rig, rig->qps, DEPTH);
	for (unsigned int fault = 0; fault < 3 * DEPTH; fault++) {
		complete_receive(rig, rig->qps, &page_fault);
		drain(rig, api);
		receiver_check(&rig->srq);
	}
	for (unsigned int i = 0; i < DEPTH; i++)
		complete_receive(rig, rig->qps, &small_message);
	assert_int_equal(unpolled(rig), DEPTH);
	drain(rig, api);
}

static void busy_clock_loses_nothing(struct rig *rig, enum poll_api api)
{
	receive(rig, rig->qps, 2);
	stub_kernel.clock->sign = MLX5_IB_CLOCK_INFO_KERNEL_UPDATING;
	assert_int_equal(ibv_start_poll(rig->poller.cq, &(struct ibv_poll_cq_attr){ 0 }), EBUSY);
	/* This would wait for ever, had the failed start kept the CQ's lock. */
	poller_resize(&rig->poller, 2 * DEPTH);
	stub_kernel.clock->sign++;
	drain(rig, api);
}

static void purge_keeps_the_others(struct rig *rig, enum poll_api api)
{
	for (unsigned int i = 0; i < DEPTH; i++)
		receive(rig, &rig->qps[i % RIG_QPS], 1);
	rig_destroy_qp(rig, &rig->qps[0]);
	rig_restart_qp(rig, &rig->qps[2], IBV_QPS_RTS);
	assert_int_equal(unpolled(rig), DEPTH / RIG_QPS);
	receive(rig, &rig->qps[2], DEPTH - unpolled(rig));
	drain(rig, api);
}

static void resize_keeps_the_unpolled(struct rig *rig, enum poll_api api)
{
	receive(rig, &rig->qps[0], DEPTH);
	poller_resize(&rig->poller, DEPTH - 1);
	poller_resize(&rig->poller, 2 * DEPTH);
	receive(rig, &rig->qps[1], DEPTH);
	poller_poll(&rig->poller, api, 2 * DEPTH - 2);
	poller_resize(&rig->poller, 3);
	receive(rig, &rig->qps[2], 1);
	drain(rig, api);
}

static void run_once(const struct scenario *scenario, uint32_t head_start, bool long_cqes,
		     enum poll_api api)
{
	const struct qp_plan qp = {
		.type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1,
			 .max_recv_wr = scenario->receives ?: DEPTH,
			 .max_recv_sge = 1 },
		.uses_srq = scenario->uses_srq,
		.out_of_order = scenario->out_of_order,
	};
	struct rig *rig = rig_new(&(struct rig_plan){
		.head_start = head_start,
		.cq_size = DEPTH,
		.long_cqes = long_cqes,
		.more_wc_flags = scenario->more_wc_flags,
		.srq = { .max_wr = DEPTH, .max_sge = 1 },
	});

	for (size_t i = 0; i < RIG_QPS; i++) {
		rig_create_qp(rig, &rig->qps[i], &qp);
		rig_restart_qp(rig, &rig->qps[i], IBV_QPS_RTS);
	}
	scenario->run(rig, api);
	rig_free(rig);
}

static void run_everywhere(void **state)
{
	for (size_t wrap = 0; wrap < ARRAY_LENGTH(wraps); wrap++) {
		for (uint32_t below = 0; below < POSITIONS; below++) {
			for (enum poll_api api = POLL_CQ; api <= POLL_EXTENDED; api++) {
				run_once(*state, wraps[wrap] - below, false, api);
				run_once(*state, wraps[wrap] - below, true, api);
			}
		}
	}
}

/* The reference expects ENOMEM exactly when every slot is taken, wherever the last vacancy lay. */
static void a_large_srq_finds_every_vacant_slot(void **state)
{
	const struct qp_plan qp = { .type = IBV_QPT_RC, .cap.max_send_wr = 1, .uses_srq = true };
	struct rig *rig = rig_new(&(struct rig_plan){
		.cq_size = DEPTH, .srq = { .max_wr = LARGE_SRQ, .max_sge = 1 } });
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct cqe_plan message = small_message;

	(void)state;
	rig_create_qp(rig, rig->qps, &qp);
	rig_restart_qp(rig, rig->qps, IBV_QPS_RTS);
	for (unsigned int vacant = LARGE_SRQ; message.junk_seed < 2 * LARGE_SRQ;) {
		post_receives(rig, rig->qps, vacant + 1);
		assert_int_equal(rig->srq.receives.length, LARGE_SRQ);
		vacant = g_rand_int_range(random, 1, DEPTH + 1);
		for (unsigned int i = 0; i < vacant; i++, message.junk_seed++) {
			message.receives_skipped = g_rand_int_range(random, 0, LARGE_SRQ);
			complete_receive(rig, rig->qps, &message);
		}
		drain(rig, POLL_CQ);
	}
	rig_free(rig);
}

#define SCENARIO(...)                                                      \
	{                                                                  \
		.name = #__VA_ARGS__, .test_func = run_everywhere,         \
		.initial_state = &(struct scenario){ .run = __VA_ARGS__ }, \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(unknown_queue_loses_nothing),
		SCENARIO(unknown_queue_is_consumed_before_arming),
		SCENARIO(receives_complete_out_of_order),
		SCENARIO(receives_complete_out_of_order, .uses_srq = true),
		SCENARIO(reposts_never_lap_a_late_receive, .out_of_order = true),
		SCENARIO(reposts_never_lap_a_late_receive, .out_of_order = true, .receives = 1),
		SCENARIO(page_faults_repost_silently, .uses_srq = true),
		SCENARIO(busy_clock_loses_nothing,
			 .more_wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK),
		SCENARIO(purge_keeps_the_others),
		SCENARIO(purge_keeps_the_others, .uses_srq = true),
		SCENARIO(resize_keeps_the_unpolled),
		cmocka_unit_test(a_large_srq_finds_every_vacant_slot),
	};

	print_message("on the %s data path\n", data_path_name());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
