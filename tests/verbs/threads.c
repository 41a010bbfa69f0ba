/* Threads that share QPs, CQs and doorbell registers. */
#include "harness/threads.h"
#include "harness/transfer.h"

#include <stdatomic.h>

enum {
	THREADS = 6, /* more than most test machines have cores */
	PER_THREAD = 500,
	TOTAL = THREADS * PER_THREAD,
	POLL_BATCH = 8,
	ROOM_FOR_TOTAL = 1024 * 1024,
};

/* Messages whose wr_id is their index, and which of them have completed. */
struct work {
	struct message *messages;
	struct ibv_cq *cq;
	atomic_bool completed[TOTAL];
	atomic_int completions;
};

static void use_own_link(int index, void *unused)
{
	struct link *link = LINK_OPEN();

	(void)unused;
	transfer_many(link, SHAPE(SEND, 16 * index, .flags = IBV_SEND_INLINE), 100, 1);
	transfer_each_opcode(link);
}

static void each_thread_has_its_own_qp(void)
{
	run_threads(THREADS, use_own_link, NULL);
}

/* The counters are relaxed, so that they do not order what the provider must order by itself. */
static int completions(struct work *work)
{
	return atomic_load_explicit(&work->completions, memory_order_relaxed);
}

static void count_completion(struct work *work, const struct ibv_wc *wc)
{
	assert_in_range(wc->wr_id, 0, TOTAL - 1);
	assert_false(
		atomic_exchange_explicit(&work->completed[wc->wr_id], true, memory_order_relaxed));
	atomic_fetch_add_explicit(&work->completions, 1, memory_order_relaxed);
}

static void reap_sends(struct work *work, unsigned int *rounds)
{
	struct ibv_wc wcs[POLL_BATCH];
	int count = cq_poll(work->cq, variant_poll_api(), POLL_BATCH, wcs);

	if (!count)
		wait_for_adapter(rounds);
	for (int i = 0; i < count; i++) {
		count_completion(work, &wcs[i]);
		message_check_sent(&work->messages[wcs[i].wr_id], &wcs[i]);
	}
}

static bool fits_send_queue(struct message *message)
{
	struct ibv_send_wr *unposted;
	int error = try_send(&message->link->from, &message->wr, &unposted);

	assert_true(!error || error == ENOMEM);
	return !error;
}

static void post_and_reap(int index, void *shared)
{
	struct work *work = shared;
	unsigned int rounds = 0;

	for (int i = index; i < TOTAL; i += THREADS)
		while (!fits_send_queue(&work->messages[i]))
			reap_sends(work, &rounds);
	while (completions(work) < TOTAL)
		reap_sends(work, &rounds);
}

static void post_or_reap(int index, void *shared)
{
	struct work *work = shared;
	unsigned int rounds = 0;

	for (int i = 0; index == 0 && i < TOTAL; i++)
		while (!fits_send_queue(&work->messages[i]))
			wait_for_adapter(&rounds);
	while (index > 0 && completions(work) < TOTAL)
		reap_sends(work, &rounds);
}

/* Writes, reads and inline writes, dealt out among `qps` QPs on one CQ. */
static void run_one_sided_work(int qps, int threads, void (*worker)(int, void *))
{
	const struct shape shapes[] = {
		SHAPE(RDMA_WRITE, PLAIN_LENGTH, .pieces = 4),
		SHAPE(RDMA_READ, .length = SHORT_LENGTH),
		SHAPE(RDMA_WRITE, SHORT_LENGTH, .flags = IBV_SEND_INLINE),
		SHAPE(ATOMIC_FETCH_AND_ADD),
		SHAPE(RDMA_WRITE, .length = 1),
	};
	struct work *work = OWN_ARRAY(struct work, 1);

	work->cq = own_cq(&near, TOTAL);
	work->messages = OWN_ARRAY(struct message, TOTAL);
	for (int qp = 0; qp < qps; qp++) {
		struct link *link = LINK_OPEN(.from.cq = work->cq, .signal_all = true,
					      .buffer_size = ROOM_FOR_TOTAL / qps);

		for (int i = qp; i < TOTAL; i += qps) {
			message_init(&work->messages[i], link, shapes[i % ARRAY_LENGTH(shapes)]);
			work->messages[i].wr.wr_id = i;
		}
	}
	run_threads(threads, worker, work);
	expect_empty(work->cq);
	for (int i = 0; i < TOTAL; i++)
		message_check_one_sided(&work->messages[i]);
}

static void threads_share_a_qp_and_its_cq(void)
{
	run_one_sided_work(1, THREADS, post_and_reap);
}

static void threads_with_their_own_qps_share_a_cq(void)
{
	run_one_sided_work(THREADS, THREADS, post_and_reap);
}

static void one_thread_posts_and_another_polls(void)
{
	run_one_sided_work(1, 2, post_or_reap);
}

static void reap_receives(struct work *work, unsigned int *rounds)
{

	struct ibv_wc wc;

	if (!cq_poll(work->cq, variant_poll_api(), 1, &wc)) {
		wait_for_adapter(rounds);
		return;
	}

	count_completion(work, &wc);
	message_check_stamped(&work->messages[wc.wr_id], &wc);
}

static void send_all(struct message *messages)
{
	enum {
		CHAIN = 20
	};

	for (int i = 0; i < TOTAL; i += CHAIN) {
		messages_post_sends(&messages[i], CHAIN);
		messages_expect_sent(&messages[i], CHAIN);
	}
}

static void send_or_receive(int index, void *shared)
{
	struct work *work = shared;
	struct ibv_recv_wr *unposted;
	unsigned int rounds = 0;

	if (index == THREADS) {
		send_all(work->messages);
		return;
	}
	for (int i = index; i < TOTAL; i += THREADS) {
		struct message *message = &work->messages[i];

		while (try_receive(&message->link->to, &message->receive_wr, &unposted) == ENOMEM)
			reap_receives(work, &rounds);
	}
	while (completions(work) < TOTAL)
		reap_receives(work, &rounds);
}

/* The payloads pass through the CQE, so a slot that was freed too soon would misplace one. */
static void threads_share_a_receive_queue(void)
{
	struct link *link = LINK_OPEN(.buffer_size = ROOM_FOR_TOTAL);
	struct work *work = OWN_ARRAY(struct work, 1);

	work->cq = link->to.cq;
	work->messages = messages_new_stamped(link, SHORT_LENGTH, TOTAL);
	run_threads(THREADS + 1, send_or_receive, work);
	expect_empty(work->cq);
}

/* Each QP is destroyed with work in flight, while other threads' QPs take over its number. */
static void churn_qps(int index, void *unused)
{
	struct ibv_cq *cq = own_cq(&near, 255);

	(void)unused;
	for (int round = 0; round < 8; round++) {
		struct link *link = LINK_OPEN(.from.cq = cq, .buffer_size = 16 * 1024);
		int in_flight = 1 + index + round;

		transfer(link, PLAIN_SEND);
		messages_post(messages_new(link, PLAIN_SEND, in_flight), in_flight);
		release(link->from.qp);
		release(link->to.qp);
		expect_empty(cq);
	}
}

static void threads_create_and_destroy_qps(void)
{
	run_threads(THREADS, churn_qps, NULL);
}

static void use_link_or_churn_beside_it(int index, void *shared)
{
	struct link *link = shared;

	for (int round = 0; round < 10; round++) {
		if (index == 0)
			transfer_many(link, PLAIN_SEND, 300, 30);
		else
			release(idle_qp_on(&near, link->from.cq));
	}
}

static void qps_come_and_go_on_a_cq_that_is_being_polled(void)
{
	run_threads(3, use_link_or_churn_beside_it, LINK_OPEN());
}

static const struct test tests[] = {
	TEST(each_thread_has_its_own_qp, .variants = BOTH_POSTS | BOTH_DOORBELLS),
	TEST(each_thread_has_its_own_qp, .setting = "MLX5_NUM_LOW_LAT_UUARS=0"),
	TEST(threads_share_a_qp_and_its_cq, .variants = BOTH_POSTS | BOTH_POLLS,
	     OURS_ONLY_IF_WR_MEETS_A_FULL_QUEUE),
	TEST(threads_with_their_own_qps_share_a_cq, .variants = BOTH_POSTS | BOTH_POLLS,
	     OURS_ONLY_IF_WR_MEETS_A_FULL_QUEUE),
	TEST(one_thread_posts_and_another_polls, .variants = BOTH_POSTS | BOTH_POLLS,
	     OURS_ONLY_IF_WR_MEETS_A_FULL_QUEUE),
	TEST(threads_share_a_receive_queue, .variants = RC | RC_SRQ | BOTH_POLLS,
	     .stock_differs =
		     "it frees a receive's slot before copying the payload out of the CQE"),
	TEST(threads_share_a_receive_queue, .variants = RC | RC_SRQ | XRC,
	     .setting = "MLX5_SCATTER_TO_CQE=0"),
	/* No SRQs: Linux 6.12 warns if one takes the number of another that is being destroyed. */
	TEST(threads_create_and_destroy_qps, .variants = RC | UD),
	TEST(qps_come_and_go_on_a_cq_that_is_being_polled, .variants = BOTH_POLLS),
};
TOPIC(threads)
