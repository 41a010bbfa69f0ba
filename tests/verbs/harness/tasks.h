/*
 * Tasks with stacks of their own, which a small pool of threads runs, as Go runs goroutines. There
 * is one thread more than there are tasks, so a task that moves with a spinlock held always finds a
 * thread that is not spinning.
 */
#pragma once

enum {
	TASKS = 3,
	TASK_THREADS = TASKS + 1
};

struct task;

struct task_plan {
	void (*work)(struct task *task, int index);
	/* On each thread, before its first task and after its last. */
	void (*thread_begins)(int index);
	void (*thread_ends)(int index);
};

/* Returns when all tasks have. They may own nothing across a move, since owners are threads. */
void run_tasks(const struct task_plan *plan);

/* Returns on another thread, and leaves this one free for other tasks. */
void task_move(struct task *task);
