/* What passing a queue to another thread costs, counted in system calls rather than timed. */
#include "harness/system_calls.h"
#include "harness/visit.h"

#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	LINKS = 8,
	WORN_LINKS = 3,
};

static bool is_ours(void)
{
	return provider_of(near.context) == PROVIDER_OURS;
}

/* Returns how many calls of those kinds the visit took on the actor's thread. */
static int cost_of_a_visit(struct actor *actor, struct link *link, unsigned int kinds)
{
	struct visit *visit = visit_new(link);
	int cost;

	calls_made(kinds);
	actor_run(actor, visit_make, visit);
	cost = calls_made(kinds);
	visit_check(visit);
	return cost;
}

static void set_links_up(void *argument)
{
	struct link **links = argument;

	for (int i = 0; i < LINKS; i++) {
		links[i] = LINK_OPEN();
		link_use(links[i], 1);
	}
}

static void release_links(void *argument)
{
	struct link **links = argument;

	for (int i = 0; i < LINKS; i++) {
		qp_move(links[i]->from.qp, IBV_QPS_RESET);
		qp_move(links[i]->to.qp, IBV_QPS_RESET);
	}
	release_all();
}

static void setting_up_using_and_destroying_on_different_threads_is_free(void)
{
	struct actor *builder, *user;
	struct link *links[LINKS];

	watch_calls(BARRIERS | WAITS, NULL, NULL);
	builder = actor_new();
	user = actor_new();
	actor_run(builder, set_links_up, links);
	FOR_EACH(link, links)
		assert_int_equal(cost_of_a_visit(user, *link, WAITS), 0);
	actor_run(builder, release_links, links);
	assert_int_equal(calls_made(BARRIERS), 0);
}

/* On ours this also proves that the other tests' worn queues have a bias to lose. */
static void taking_a_worn_queue_costs_one_barrier(void)
{
	struct link *link = link_to_visit();
	struct actor *taker;

	link_wear(link);
	watch_calls(BARRIERS | WAITS, NULL, NULL);
	taker = actor_new();
	assert_int_equal(cost_of_a_visit(taker, link, WAITS), 0);
	assert_int_equal(calls_made(BARRIERS), is_ours());
	assert_int_equal(cost_of_a_visit(taker, link, BARRIERS | WAITS), 0);
}

static void plain_locks_interrupt_no_core(void)
{
	struct link *link = link_to_visit();

	/* The kernel refuses a process that has not registered. */
	assert_int_equal(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), -1);
	watch_calls(BARRIERS, NULL, NULL);
	link_wear(link);
	actor_run(actor_new(), link_wear, link);
	release_all();
	assert_int_equal(calls_made(BARRIERS), 0);
}

static void a_closed_sandbox_costs_one_wait_at_most(void)
{
	struct link *links[WORN_LINKS];
	struct actor *taker;
	int waits = 0;

	FOR_EACH(link, links) {
		*link = aged_link();
		link_use(*link, 1);
	}
	watch_calls(WAITS, NULL, NULL);
	forbid_membarrier();
	taker = actor_new();
	FOR_EACH(link, links)
		waits += cost_of_a_visit(taker, *link, WAITS) > 0;
	assert_in_range(waits, 0, variant_has(WORN_QUEUES));
}

static void long_use_inside_a_sandbox_costs_no_more_waits(void)
{
	struct link *first = link_to_visit(), *second = link_to_visit();
	struct actor *taker;

	link_wear(first);
	watch_calls(WAITS, NULL, NULL);
	forbid_membarrier();
	taker = actor_new();
	cost_of_a_visit(taker, first, WAITS);
	link_wear(second);
	assert_int_equal(cost_of_a_visit(taker, second, WAITS), 0);
}

static void churn_a_qp(void *cq)
{
	release(idle_qp_on(&far, cq));
}

/* A barrier shows that there was a bias to end. If it never comes back, the case times out. */
static void a_busy_cq_regains_its_bias_after_each_destroy(void)
{
	enum {
		LOSSES = 8
	};
	struct link *link = link_to_visit();
	struct actor *control;

	watch_calls(BARRIERS, NULL, NULL);
	control = actor_new();
	for (int losses = 0; losses < LOSSES; losses += calls_made(BARRIERS)) {
		struct visit *unpolled;

		link_wear(link);
		/* A destroy need not lock a CQ that is empty. */
		unpolled = visit_new_to(link, COMPLETION_QUEUE);
		actor_run(control, churn_a_qp, link->to.cq);
		visit_make(unpolled);
		visit_check(unpolled);
	}
}

struct hog {
	struct ibv_qp *qp;
	atomic_bool started, may_stop;
};

static void hog_the_queue(void *argument)
{
	struct hog *hog = argument;

	while (!hog->may_stop) {
		open_empty_batches(hog->qp, USES_FOR_BIAS);
		hog->started = true;
	}
}

static void a_thread_that_never_pauses_starves_no_other(void)
{
	struct link *link = LINK_OPEN();
	struct hog hog = { .qp = link->from.qp };
	struct actor *actor = actor_new();
	unsigned int rounds = 0;

	actor_start(actor, hog_the_queue, &hog);
	while (!hog.started)
		wait_for_adapter(&rounds);
	transfer_many(link, PLAIN_SEND, 20, 1);
	hog.may_stop = true;
	actor_finish(actor);
}

static const struct test tests[] = {
	TEST(setting_up_using_and_destroying_on_different_threads_is_free, .variants = EVERY_QUEUE),
	TEST(setting_up_using_and_destroying_on_different_threads_is_free,
	     .variants = EVERY_QUEUE | RC_SRQ | VIA_WR | VIA_CQ_EX),
	TEST(setting_up_using_and_destroying_on_different_threads_is_free, .variants = EVERY_QUEUE,
	     .setting = "MLX5_SINGLE_THREADED=1"),
	TEST(taking_a_worn_queue_costs_one_barrier, .variants = SEND_QUEUE | BOTH_POSTS),
	TEST(taking_a_worn_queue_costs_one_barrier, .variants = RECEIVE_QUEUE),
	TEST(taking_a_worn_queue_costs_one_barrier, .variants = COMPLETION_QUEUE | BOTH_POLLS),
	TEST(plain_locks_interrupt_no_core, .setting = "MLXV_LOCKS=plain"),
	TEST(a_closed_sandbox_costs_one_wait_at_most, .variants = EVERY_QUEUE | BOTH_AGES),
	TEST(long_use_inside_a_sandbox_costs_no_more_waits),
	TEST(a_busy_cq_regains_its_bias_after_each_destroy, .stock_differs = "it has no bias"),
	TEST(a_thread_that_never_pauses_starves_no_other, .variants = VIA_WR),
};
TOPIC(lock_costs, .about_the_host = true)
