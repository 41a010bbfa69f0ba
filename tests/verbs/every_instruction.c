/*
 * Races that fit between two instructions of a call. The call is single-stepped, and something is
 * made to happen after its first instruction; then again, after its second; and so on.
 *
 * Only x86 lets a thread step itself, and TSan's runtime cannot take a handler at each instruction.
 */
#include "harness/visit.h"

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>
#include <signal.h>

enum {
	TRAP_FLAG = 0x100,
	/* Enough for a call to reach its lock, and too few for it to go to sleep there. */
	FIRST_STEPS = 48,
};

static struct {
	struct dl_find_object provider;
	bool in_call;
	volatile int steps_left;
	job interruption;
	void *argument;
} stepping;

static void on_trap(int number, siginfo_t *trap, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	void *next = (void *)registers[REG_RIP];

	(void)number;
	(void)trap;
	registers[REG_EFL] |= TRAP_FLAG;
	if (next >= stepping.provider.dlfo_map_start && next < stepping.provider.dlfo_map_end)
		stepping.in_call = true;
	if (!stepping.in_call || stepping.steps_left--)
		return;
	registers[REG_EFL] &= ~TRAP_FLAG;
	stepping.interruption(stepping.argument);
}

/* The job will interrupt this thread that many instructions after it next enters the provider. */
static void interrupt_after(int steps, job interruption, void *argument)
{
	const struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };

	MUST(_dl_find_object(near.context->ops.post_send, &stepping.provider));
	stepping.in_call = false;
	stepping.steps_left = steps;
	stepping.interruption = interruption;
	stepping.argument = argument;
	MUST(sigaction(SIGTRAP, &action, NULL));
	MUST(raise(SIGTRAP));
}

/* For a call that may be shorter than the count. Returns whether it was. */
static bool await_interruption(void)
{
	bool outran = stepping.steps_left >= 0;

	while (stepping.steps_left >= 0)
		continue;
	return outran;
}

struct moved_poll {
	struct actor *new_thread;
	struct visit *first, *second;
};

static void take_another_and_end(void *argument)
{
	struct moved_poll *poll = argument;

	visit_advance(poll->first, poll->second);
	visit_end(poll->second);
}

static void resume_on_new_thread(void *argument)
{
	struct moved_poll *poll = argument;

	actor_start(poll->new_thread, take_another_and_end, poll);
	actor_settle(poll->new_thread);
}

/* Whatever the second poll read before it had the lock is stale by then. */
static void end_a_moved_poll_during(job make)
{
	struct moved_poll poll = { .new_thread = actor_new() };
	struct link *link = aged_link();

	for (int steps = 0; steps < FIRST_STEPS; steps++) {
		struct visit *third;

		poll.first = visit_new(link);
		poll.second = visit_new(link);
		third = visit_new(link);
		visit_begin(poll.first);
		interrupt_after(steps, resume_on_new_thread, &poll);
		make(third);
		actor_finish(poll.new_thread);
		visit_check(poll.first);
		visit_check(poll.second);
		visit_check(third);
		expect_empty(link->to.cq);
	}
}

static void a_moved_poll_ends_during_start_poll(void)
{
	end_a_moved_poll_during(visit_make);
}

static void a_moved_poll_ends_during_poll_cq(void)
{
	end_a_moved_poll_during(visit_make_in_one_call);
}

struct intrusion {
	struct actor *rival;
	struct message *in_handler, *rivals;
};

static void post(void *message)
{
	messages_post_sends(message, 1);
}

static void post_elsewhere_and_start_rival(void *argument)
{
	struct intrusion *intrusion = argument;

	post(intrusion->in_handler);
	actor_start(intrusion->rival, post, intrusion->rivals);
	actor_settle(intrusion->rival);
}

static void expect_both_written(struct message *writes)
{
	struct ibv_cq *cq = writes->link->from.cq;
	struct ibv_wc wcs[2];
	bool swapped;

	cq_wait(cq, POLL_CQ, 2, wcs);
	swapped = wcs[0].wr_id == writes[1].wr.wr_id;
	message_check_sent(&writes[0], &wcs[swapped]);
	message_check_sent(&writes[1], &wcs[!swapped]);
	messages_expect_arrived(writes, 2);
	expect_empty(cq);
}

static struct link *link_with_worn_send_queue(void)
{
	struct link *link = LINK_OPEN(.buffer_size = 4096);

	open_empty_batches(link->from.qp, USES_FOR_BIAS);
	return link;
}

static void post_in_one_call(struct message *message)
{
	struct ibv_send_wr *unposted;

	MUST(ibv_post_send(message->link->from.qp, &message->wr, &unposted));
}

/* A new QP each time, because a queue that has lost its bias is slow to grant it again. */
static void a_handler_posts_elsewhere_and_a_rival_here(void)
{
	struct intrusion intrusion = { .rival = actor_new() };
	struct link *other = link_with_worn_send_queue();

	for (int steps = 0; steps < FIRST_STEPS; steps++) {
		struct link *link = link_with_worn_send_queue();
		struct message *writes = messages_new(link, PLAIN_WRITE, 2);

		intrusion.in_handler = message_new(other, PLAIN_WRITE);
		intrusion.rivals = &writes[1];
		interrupt_after(steps, post_elsewhere_and_start_rival, &intrusion);
		post_in_one_call(&writes[0]);
		await_interruption();
		actor_finish(intrusion.rival);
		expect_both_written(writes);
		messages_expect(intrusion.in_handler, 1);
		release(link->from.qp);
	}
}

struct neighbours {
	struct actor *actor;
	struct message writes[NEIGHBOURS];
};

static void post_on_each(void *argument)
{
	struct neighbours *neighbours = argument;

	FOR_EACH(write, neighbours->writes)
		post(write);
}

static void start_neighbours(void *argument)
{
	struct neighbours *neighbours = argument;

	actor_start(neighbours->actor, post_on_each, neighbours);
	actor_settle(neighbours->actor);
}

/* No later post follows on either QP, which could make up for a doorbell that was lost. */
static void ring_the_same_register(job interruption)
{
	struct neighbours *neighbours = OWN_ARRAY(struct neighbours, 1);
	bool past_the_end = false;
	struct link *link;

	use_up_dedicated_registers();
	link = LINK_OPEN();
	/* The dynamic linker's first look-ups would be stepped through too. */
	transfer(link, PLAIN_WRITE);
	FOR_EACH(write, neighbours->writes)
		write->link = LINK_OPEN();
	neighbours->actor = actor_new();
	for (int steps = 0; !past_the_end; steps++) {
		struct message *stepped;

		/* Another thread takes the register's bias away, and a handler does not. */
		if (!steps || interruption == start_neighbours)
			link_age(link);
		stepped = message_new(link, PLAIN_WRITE);
		FOR_EACH(write, neighbours->writes)
			message_init(write, write->link, PLAIN_WRITE);
		interrupt_after(steps, interruption, neighbours);
		post(stepped);
		past_the_end = await_interruption();
		if (interruption == start_neighbours)
			actor_finish(neighbours->actor);
		messages_expect(stepped, 1);
		FOR_EACH(write, neighbours->writes)
			messages_expect(write, 1);
	}
}

static void another_qp_rings_the_same_register(void)
{
	ring_the_same_register(start_neighbours);
}

/* The second post on a QP finds the first one's doorbell still waiting. */
static void post_twice_on_each(void *argument)
{
	struct neighbours *neighbours = argument;

	FOR_EACH(write, neighbours->writes) {
		struct ibv_send_wr empty = { .opcode = IBV_WR_RDMA_WRITE }, *unposted;

		MUST(ibv_post_send(write->link->from.qp, &empty, &unposted));
	}
	post_on_each(neighbours);
}

static void a_handler_rings_the_same_register(void)
{
	ring_the_same_register(post_twice_on_each);
}

static const struct test tests[] = {
	TEST(a_moved_poll_ends_during_start_poll,
	     .variants = COMPLETION_QUEUE | VIA_CQ_EX | BOTH_AGES),
	TEST(a_moved_poll_ends_during_poll_cq,
	     .variants = COMPLETION_QUEUE | VIA_CQ_EX | BOTH_AGES),
	TEST(a_handler_posts_elsewhere_and_a_rival_here, .variants = VIA_WR),
	TEST(another_qp_rings_the_same_register, .variants = BOTH_AGES, .setting = FEW_REGISTERS),
	TEST(a_handler_rings_the_same_register, .variants = BOTH_AGES, .setting = FEW_REGISTERS,
	     .stock_differs = "it waits for the register that its own thread holds"),
};
TOPIC(every_instruction, .about_the_host = true)

#endif
