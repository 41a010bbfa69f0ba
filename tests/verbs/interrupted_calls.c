/*
 * A call is held up inside its queue by a signal handler. That queue stays shut whatever the
 * handler does, and every other queue stays open.
 */
#include "harness/visit.h"

enum {
	QUEUE_KINDS = 3
};

/* A visit to each kind of queue. They can share a link if they are made and checked in order. */
struct tour {
	struct visit *visits[QUEUE_KINDS];
};

static struct tour *tour_new(struct link *link)
{
	struct tour *tour = OWN_ARRAY(struct tour, 1);

	tour->visits[0] = visit_new_to(link, COMPLETION_QUEUE);
	tour->visits[1] = visit_new_to(link, SEND_QUEUE);
	tour->visits[2] = visit_new_to(link, RECEIVE_QUEUE);
	return tour;
}

static void tour_make(void *argument)
{
	struct tour *tour = argument;

	FOR_EACH(visit, tour->visits)
		visit_make(*visit);
}

static void tour_check(struct tour *tour)
{
	FOR_EACH(visit, tour->visits)
		visit_check(*visit);
}

/* A visit whose handler does a job, and then has a rival try the visit's queue. */
struct contest {
	struct visit *interrupted, *second;
	struct actor *rival;
	job in_handler;
	void *argument;
};

static void work_and_start_rival(void *argument)
{
	struct contest *contest = argument;

	contest->in_handler(contest->argument);
	actor_start_blocked(contest->rival, visit_make, contest->second);
}

static struct contest *contest_new(job in_handler, void *argument)
{
	struct contest *contest = OWN_ARRAY(struct contest, 1);
	struct link *link = aged_link();

	contest->interrupted = visit_new(link);
	contest->second = visit_new(link);
	contest->rival = actor_new();
	contest->in_handler = in_handler;
	contest->argument = argument;
	visit_interrupt(contest->interrupted, work_and_start_rival, contest);
	return contest;
}

static void contest_run(void *argument)
{
	struct contest *contest = argument;

	visit_make(contest->interrupted);
	actor_finish(contest->rival);
}

static void contest_check(struct contest *contest)
{
	visit_check(contest->interrupted);
	visit_check(contest->second);
}

static void a_handler_that_uses_other_queues_lets_nobody_in(void)
{
	struct tour *tour = tour_new(aged_link());
	struct contest *contest = contest_new(tour_make, tour);

	contest_run(contest);
	contest_check(contest);
	tour_check(tour);
}

/* The inner queue changes hands while its thread is still inside the outer one. */
static void nested_handlers_let_nobody_in(void)
{
	struct tour *tour = tour_new(aged_link());
	struct contest *inner = contest_new(tour_make, tour);
	struct contest *outer = contest_new(contest_run, inner);

	contest_run(outer);
	contest_check(outer);
	contest_check(inner);
	tour_check(tour);
}

struct errand {
	struct actor *actor; /* NULL for the handler itself */
	struct tour *tours[NEIGHBOURS];
	int count;
};

static void run_errand(void *argument)
{
	struct errand *errand = argument;

	for (int i = 0; i < errand->count; i++) {
		if (errand->actor)
			actor_run(errand->actor, tour_make, errand->tours[i]);
		else
			tour_make(errand->tours[i]);
	}
}

/* This thread has used the other queues too, and is stuck in one that it has used for long. */
static void tour_beside_a_stuck_call(struct actor *actor, int count, struct link *(*new_link)(void))
{
	struct errand errand = { actor, .count = count };
	struct link *link = link_to_visit();
	struct visit *stuck;

	for (int i = 0; i < count; i++) {
		struct link *other = new_link();

		link_use(other, 1);
		errand.tours[i] = tour_new(other);
	}
	link_wear(link);
	stuck = visit_new(link);
	visit_interrupt(stuck, run_errand, &errand);
	visit_make(stuck);
	visit_check(stuck);
	for (int i = 0; i < count; i++)
		tour_check(errand.tours[i]);
}

static void a_stuck_thread_holds_up_no_other_queue(void)
{
	tour_beside_a_stuck_call(actor_new(), 1, aged_link);
}

static void a_stuck_post_holds_up_no_qp_that_shares_its_register(void)
{
	use_up_dedicated_registers();
	tour_beside_a_stuck_call(actor_new(), NEIGHBOURS, link_to_visit);
}

static void a_handler_posts_on_qps_that_share_the_register(void)
{
	use_up_dedicated_registers();
	tour_beside_a_stuck_call(NULL, NEIGHBOURS, link_to_visit);
}

static const struct test tests[] = {
	TEST_EVERY_QUEUE(a_handler_that_uses_other_queues_lets_nobody_in),
	TEST_EVERY_QUEUE(nested_handlers_let_nobody_in),
	TEST_EVERY_QUEUE(a_stuck_thread_holds_up_no_other_queue),
	TEST(a_stuck_post_holds_up_no_qp_that_shares_its_register, .variants = BOTH_POSTS,
	     .setting = FEW_REGISTERS),
	TEST(a_handler_posts_on_qps_that_share_the_register, .variants = BOTH_POSTS,
	     .setting = FEW_REGISTERS),
};
TOPIC(interrupted_calls, .about_the_host = true)
