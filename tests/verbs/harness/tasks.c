/* A scheduler on ucontext, which tells TSan of each switch. */
#include "harness/tasks.h"

#include "harness/test.h"
#include "harness/threads.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <ucontext.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

enum {
	STACK_BYTES = 512 * 1024
};

/* A task or a thread's scheduling loop. */
struct fiber {
	ucontext_t context;
	void *tsan_fiber;
};

struct task {
	struct fiber fiber;
	struct thread *thread;
	bool ended;
};

struct thread {
	struct fiber fiber;
	struct task *next; /* NULL ends the thread */
	sem_t has_next;
};

static struct {
	const struct task_plan *plan;
	struct task tasks[TASKS];
	struct thread threads[TASK_THREADS];
	struct thread *_Atomic spare;
	atomic_int unfinished;
} pool;

/* Not swapcontext, at which ASan prints a warning. */
static void switch_fiber(struct fiber *from, const struct fiber *to)
{
	volatile bool has_left = false;

	MUST(getcontext(&from->context));
	if (has_left)
		return;
	has_left = true;
#ifdef __SANITIZE_THREAD__
	from->tsan_fiber = __tsan_get_current_fiber();
	__tsan_switch_to_fiber(to->tsan_fiber, 0);
#endif
	MUST(setcontext(&to->context));
}

void task_move(struct task *task)
{
	switch_fiber(&task->fiber, &task->thread->fiber);
}

static void task_main(int index)
{
	struct task *task = &pool.tasks[index];

	pool.plan->work(task, index);
	task->ended = true;
	task_move(task);
}

static void task_init(struct task *task, int index)
{
	ucontext_t *context = &task->fiber.context;

	MUST(getcontext(context));
	context->uc_stack = (stack_t){ OWN(malloc(STACK_BYTES)), .ss_size = STACK_BYTES };
	makecontext(context, (void (*)(void))task_main, 1, index);
#ifdef __SANITIZE_THREAD__
	task->fiber.tsan_fiber = __tsan_create_fiber(0);
#endif
}

static void assign(struct thread *thread, struct task *task)
{
	thread->next = task;
	MUST(sem_post(&thread->has_next));
}

static struct task *await_task(struct thread *thread)
{
	MUST(TEMP_FAILURE_RETRY(sem_wait(&thread->has_next)));
	return thread->next;
}

/* A task that moves goes to the spare thread, and the one that it left becomes the spare. */
static void schedule(int index, void *unused)
{
	struct thread *thread = &pool.threads[index];
	struct task *task;

	(void)unused;
	pool.plan->thread_begins(index);
	while ((task = await_task(thread))) {
		task->thread = thread;
		switch_fiber(&thread->fiber, &task->fiber);
		if (task->ended)
			break;
		assign(atomic_exchange(&pool.spare, thread), task);
	}
	if (task && !--pool.unfinished)
		assign(pool.spare, NULL);
	pool.plan->thread_ends(index);
}

void run_tasks(const struct task_plan *plan)
{
	pool.plan = plan;
	pool.unfinished = TASKS;
	pool.spare = &pool.threads[TASKS];
	FOR_EACH(thread, pool.threads)
		MUST(sem_init(&thread->has_next, false, 0));
	for (int i = 0; i < TASKS; i++) {
		task_init(&pool.tasks[i], i);
		assign(&pool.threads[i], &pool.tasks[i]);
	}
	run_threads(TASK_THREADS, schedule, NULL);
}
