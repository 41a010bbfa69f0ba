/* Queues that pass from one thread to another, which is where a lock that favours one can fail. */
#include "harness/system_calls.h"
#include "harness/threads.h"
#include "harness/transfer.h"

#include <pthread.h>

enum {
	THREADS = 4
};

static void use_link(int index, void *link)
{
	(void)index;
	transfer_many(link, PLAIN_SEND, 300, 30);
	transfer(link, SHORT_SEND);
}

static void a_qp_passes_from_threads_that_have_ended(void)
{
	struct link *link = LINK_OPEN();

	for (int owner = 0; owner < THREADS; owner++) {
		run_threads(1, use_link, link);
		if (owner % 2)
			use_link(0, link);
	}
}

struct relay {
	struct link *link;
	pthread_barrier_t handover;
};

static void take_turns(int index, void *shared)
{
	struct relay *relay = shared;

	for (int turn = 0; turn < 3 * THREADS; turn++) {
		if (turn % THREADS == index)
			use_link(index, relay->link);
		pthread_barrier_wait(&relay->handover);
	}
}

static void a_qp_passes_between_sleeping_threads(void)
{
	struct relay relay = { .link = LINK_OPEN() };

	MUST(pthread_barrier_init(&relay.handover, NULL, THREADS));
	run_threads(THREADS, take_turns, &relay);
	MUST(pthread_barrier_destroy(&relay.handover));
}

struct intrusion {
	struct message *messages;
	pthread_barrier_t batch_open;
};

static void build_or_intrude(int index, void *shared)
{
	struct intrusion *intrusion = shared;
	struct message *messages = intrusion->messages;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(messages->link->from.qp);

	if (index) {
		pthread_barrier_wait(&intrusion->batch_open);
		messages_post_sends(&messages[2], 1);
		return;
	}
	ibv_wr_start(qp);
	build_request(qp, &messages[0].wr);
	pthread_barrier_wait(&intrusion->batch_open);
	/* The order must hold however short this is; it only gives the intruder time to try. */
	g_usleep(G_TIME_SPAN_MILLISECOND);
	build_request(qp, &messages[1].wr);
	MUST(ibv_wr_complete(qp));
}

static void a_post_waits_for_another_threads_open_batch(void)
{
	struct link *link = LINK_OPEN();

	for (int round = 0; round < 3; round++) {
		struct intrusion intrusion = { .messages = messages_new(link, PLAIN_SEND, 3) };

		MUST(pthread_barrier_init(&intrusion.batch_open, NULL, 2));
		messages_post_receives(intrusion.messages, 3);
		run_threads(2, build_or_intrude, &intrusion);
		messages_expect(intrusion.messages, 3);
		MUST(pthread_barrier_destroy(&intrusion.batch_open));
	}
}

static void a_qp_passes_on_after_membarrier_is_forbidden(void)
{
	struct link *link = LINK_OPEN();

	use_link(0, link);
	forbid_membarrier();
	for (int owner = 0; owner < THREADS; owner++) {
		run_threads(1, use_link, link);
		use_link(0, link);
	}
}

static const struct test tests[] = {
	TEST(a_qp_passes_from_threads_that_have_ended,
	     .variants = RC | RC_SRQ | BOTH_POSTS | BOTH_POLLS),
	TEST(a_qp_passes_between_sleeping_threads,
	     .variants = RC | RC_SRQ | BOTH_POSTS | BOTH_POLLS),
	TEST(a_qp_passes_between_sleeping_threads, .setting = "MLX5_SINGLE_THREADED=1"),
	TEST(a_post_waits_for_another_threads_open_batch, .variants = VIA_WR),
	TEST(a_qp_passes_on_after_membarrier_is_forbidden, .variants = BOTH_POSTS),
};
TOPIC(handover)
