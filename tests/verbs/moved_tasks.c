/*
 * A task, such as a goroutine, opens a batch or a poll on one thread and closes it on another. Its
 * old thread runs other tasks meanwhile, which must wait like anyone's. Here an actor is the old
 * thread, and the case's own thread finishes the task.
 */
#include "harness/visit.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

struct move {
	struct link *link;
	struct actor *old_thread;
	struct visit *open, *later;
};

static struct move prepare_move(void)
{
	struct move move = { link_to_visit(), .old_thread = actor_new() };

	actor_run(move.old_thread, link_age, move.link);
	return move;
}

static void open_on_old_thread(struct move *move)
{
	move->open = visit_new(move->link);
	move->later = visit_new(move->link);
	actor_run(move->old_thread, visit_begin, move->open);
}

static void close_for(struct move *move, struct actor *waiter)
{
	visit_end(move->open);
	actor_finish(waiter);
}

static void check_move(struct move *move)
{
	visit_check(move->open);
	visit_check(move->later);
	expect_empty(move->link->from.cq);
	expect_empty(move->link->to.cq);
}

static void old_thread_waits_in(job make)
{
	struct move move = prepare_move();

	/* The first round leaves the lock in another state for the next. */
	for (int round = 0; round < 3; round++) {
		open_on_old_thread(&move);
		actor_start_blocked(move.old_thread, make, move.later);
		close_for(&move, move.old_thread);
		check_move(&move);
	}
}

static void the_old_thread_waits(void)
{
	old_thread_waits_in(visit_make);
}

static void the_old_thread_waits_in_the_other_interface(void)
{
	old_thread_waits_in(visit_make_in_one_call);
}

/* The new thread is likely to get the old one's stack and thread-local storage. */
static void a_successor_of_the_old_thread_waits(void)
{
	struct move move = prepare_move();
	struct actor *successor;

	open_on_old_thread(&move);
	release(move.old_thread);
	successor = actor_new();
	actor_start_blocked(successor, visit_make, move.later);
	close_for(&move, successor);
	check_move(&move);
}

static void the_old_thread_goes_on_to_other_queues(void)
{
	struct move move = prepare_move();
	struct link *other = link_to_visit();
	struct actor *rival = actor_new();

	actor_run(move.old_thread, link_age, other);
	open_on_old_thread(&move);
	actor_run(move.old_thread, link_wear, other);
	actor_start_blocked(rival, visit_make, move.later);
	actor_run(move.old_thread, link_wear, other);
	actor_expect_blocked(rival);
	close_for(&move, rival);
	check_move(&move);
}

/* The task's return must not be taken for that of the one that the old thread is running. */
static void closing_leaves_the_old_threads_other_queue_shut(void)
{
	struct move first = prepare_move(), second = first;
	struct actor *rival = actor_new();

	second.link = link_to_visit();
	actor_run(second.old_thread, link_age, second.link);
	open_on_old_thread(&first);
	open_on_old_thread(&second);
	visit_end(first.open);
	actor_start_blocked(rival, visit_make, second.later);
	visit_make(first.later);
	actor_expect_blocked(rival);
	close_for(&second, rival);
	check_move(&first);
	check_move(&second);
}

/* A second link, whose completions lie between the others in the CQ that is being polled. */
struct neighbour {
	struct ibv_cq *cq;
	struct link *link;
	struct message *unpolled;
};

static void add_neighbour(void *argument)
{
	struct neighbour *neighbour = argument;

	neighbour->link = LINK_OPEN(.to.cq = neighbour->cq);
	neighbour->unpolled = message_new(neighbour->link, PLAIN_SEND);
	messages_deliver_unpolled(neighbour->unpolled, 1);
}

static void destroy_neighbour(void *argument)
{
	struct neighbour *neighbour = argument;

	release(neighbour->link->to.qp);
	neighbour->unpolled = NULL;
}

static void reset_neighbour(void *argument)
{
	struct neighbour *neighbour = argument;

	qp_move(neighbour->link->to.qp, IBV_QPS_RESET);
	neighbour->unpolled = NULL;
}

static void resize_cq(void *argument)
{
	struct neighbour *neighbour = argument;

	MUST(ibv_resize_cq(neighbour->cq, 2 * neighbour->cq->cqe));
}

static void control_waits_for_the_poll(job control)
{
	struct move move = prepare_move();
	struct neighbour neighbour = { .cq = move.link->to.cq };

	move.open = visit_new(move.link);
	actor_run(move.old_thread, add_neighbour, &neighbour);
	move.later = visit_new(move.link);
	actor_run(move.old_thread, visit_begin, move.open);
	actor_start_blocked(move.old_thread, control, &neighbour);
	close_for(&move, move.old_thread);
	if (neighbour.unpolled)
		messages_expect_arrived(neighbour.unpolled, 1);
	visit_make(move.later);
	check_move(&move);
}

static void a_destroy_on_the_old_thread_waits(void)
{
	control_waits_for_the_poll(destroy_neighbour);
}

static void a_reset_on_the_old_thread_waits(void)
{
	control_waits_for_the_poll(reset_neighbour);
}

static void a_resize_on_the_old_thread_waits(void)
{
	control_waits_for_the_poll(resize_cq);
}

/* Whichever batch earns the bias, it ends on another thread than it began on. */
static void every_batch_moves(void)
{
	enum {
		ROUND = 100
	};
	struct move move = prepare_move();
	struct visit *visits[ROUND];

	for (int batches = 0; batches < USES_FOR_BIAS; batches += ROUND) {
		FOR_EACH(visit, visits) {
			*visit = visit_new(move.link);
			actor_run(move.old_thread, visit_begin, *visit);
			visit_end(*visit);
		}
		FOR_EACH(visit, visits)
			visit_check(*visit);
	}
	open_on_old_thread(&move);
	actor_start_blocked(move.old_thread, visit_make, move.later);
	close_for(&move, move.old_thread);
	check_move(&move);
}

#define BATCHES (SEND_QUEUE | VIA_WR)
#define POLLS (COMPLETION_QUEUE | VIA_CQ_EX)
#define TEST_BATCHES_AND_POLLS(function)                 \
	TEST(function, .variants = BATCHES | BOTH_AGES), \
		TEST(function, .variants = POLLS | BOTH_AGES)

static sem_t is_stopped, may_go_on;

static void stop(int signal)
{
	(void)signal;
	sem_post(&is_stopped);
	sem_wait(&may_go_on);
}

static void learn_thread(void *thread)
{
	*(pthread_t *)thread = pthread_self();
}

/* As a garbage collector stops it, or a task of higher priority on its core. */
static void a_waiter_that_is_stopped_holds_up_nobody(void)
{
	struct move move = prepare_move();
	struct actor *waiter = actor_new();
	struct visit *overtaking;
	pthread_t thread;

	MUST(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stop }, NULL));
	MUST(sem_init(&is_stopped, false, 0) || sem_init(&may_go_on, false, 0));
	actor_run(waiter, learn_thread, &thread);
	move.open = visit_new(move.link);
	overtaking = visit_new(move.link);
	move.later = visit_new(move.link);
	actor_run(move.old_thread, visit_begin, move.open);
	actor_start_blocked(waiter, visit_make, move.later);
	MUST(pthread_kill(thread, SIGUSR1));
	MUST(sem_wait(&is_stopped));
	visit_end(move.open);
	visit_make(overtaking);
	MUST(sem_post(&may_go_on));
	actor_finish(waiter);
	visit_check(move.open);
	visit_check(overtaking);
	visit_check(move.later);
}

static const struct test tests[] = {
	TEST_BATCHES_AND_POLLS(the_old_thread_waits),
	TEST_BATCHES_AND_POLLS(the_old_thread_waits_in_the_other_interface),
	TEST_BATCHES_AND_POLLS(a_successor_of_the_old_thread_waits),
	TEST_BATCHES_AND_POLLS(the_old_thread_goes_on_to_other_queues),
	TEST_BATCHES_AND_POLLS(closing_leaves_the_old_threads_other_queue_shut),
	TEST_BATCHES_AND_POLLS(a_waiter_that_is_stopped_holds_up_nobody),
	TEST(a_destroy_on_the_old_thread_waits, .variants = RC | RC_SRQ | POLLS | BOTH_AGES),
	TEST(a_reset_on_the_old_thread_waits, .variants = RC | RC_SRQ | POLLS | BOTH_AGES),
	TEST(a_resize_on_the_old_thread_waits, .variants = POLLS | BOTH_AGES),
	TEST(every_batch_moves, .variants = BATCHES),
};
TOPIC(moved_tasks, .about_the_host = true)
