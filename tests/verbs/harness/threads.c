/* Starts and joins a team of threads. */
#include "harness/threads.h"

#include "harness/own.h"

#include <pthread.h>

struct member {
	pthread_t thread;
	pthread_barrier_t *start;
	void (*work)(int index, void *shared);
	int index;
	void *shared;
};

static void *member_main(void *argument)
{
	struct member *member = argument;

	pthread_barrier_wait(member->start);
	member->work(member->index, member->shared);
	release_all();
	return NULL;
}

void run_threads(int count, void (*work)(int index, void *shared), void *shared)
{
	struct member *team = OWN_ARRAY(struct member, count);
	pthread_barrier_t start;

	MUST(pthread_barrier_init(&start, NULL, count));
	for (int i = 0; i < count; i++) {
		team[i] = (struct member){ .start = &start, work, i, shared };
		MUST(pthread_create(&team[i].thread, NULL, member_main, &team[i]));
	}
	for (int i = 0; i < count; i++)
		MUST(pthread_join(team[i].thread, NULL));
	MUST(pthread_barrier_destroy(&start));
}
