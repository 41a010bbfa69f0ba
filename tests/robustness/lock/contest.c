#include "contest.h"

#include <glib.h>
#include <unistd.h>

#include "support/must.h"

enum {
	/* Enough in a row to earn a lock back several times. */
	VISITS_PER_LOCK = 3000,
	INTERRUPTION_PERIOD = 701,
	HOLD_PERIOD = 3,
	SEIZURE_PERIOD = 997,
};

struct arena {
	const struct contest *contest;
	struct guarded *row;
	pthread_barrier_t next_lock;
	atomic_ulong biased_visits;
};

void short_sleep(void)
{
	usleep(1);
}

static void occupy(struct guarded *guarded, void (*interruption)(void))
{
	bool found_empty = !guarded->occupant;

	guarded->occupant = &found_empty;
	if (interruption)
		interruption();
	guarded->visits++;
	if (!found_empty || guarded->occupant != &found_empty)
		errx(EXIT_FAILURE, "two threads are inside one lock");
	guarded->occupant = NULL;
}

static void hold(struct guarded *guarded, void (*interruption)(void))
{
	lock_acquire(&guarded->lock);
	occupy(guarded, interruption);
	lock_release(&guarded->lock);
}

static void seize(struct guarded *guarded, void (*interruption)(void))
{
	if (!lock_seize(&guarded->lock) || lock_seize(&guarded->lock))
		errx(EXIT_FAILURE, "lock_seize is wrong about whether this thread has a hold");
	occupy(guarded, interruption);
	lock_release(&guarded->lock);
}

bool guarded_visit(struct guarded *guarded, void (*interruption)(void))
{
	struct thread_mark *mark = this_thread;

	if (!lock_enter(&guarded->lock, mark)) {
		hold(guarded, interruption);
		return false;
	}
	occupy(guarded, interruption);
	lock_leave(mark);
	return true;
}

bool new_lock_gets_biased(void)
{
	struct guarded guarded = { .visits = 0 };

	lock_init(&guarded.lock, false);
	guarded_visit(&guarded, NULL);
	return guarded_visit(&guarded, NULL);
}

static void fight_over(struct arena *arena, struct guarded *guarded)
{
	unsigned long biased = 0;

	for (unsigned int visit = 0; visit < VISITS_PER_LOCK; visit++) {
		void (*interruption)(void) =
			visit % INTERRUPTION_PERIOD == 1 ? arena->contest->interruption : NULL;

		if (visit % SEIZURE_PERIOD == SEIZURE_PERIOD - 1)
			seize(guarded, interruption);
		else if (visit % HOLD_PERIOD == 0)
			hold(guarded, interruption);
		else
			biased += guarded_visit(guarded, interruption);
	}
	arena->biased_visits += biased;
}

static void *contestant(void *shared)
{
	struct arena *arena = shared;
	const struct contest *contest = arena->contest;

	for (unsigned int i = 0; i < contest->locks; i++) {
		bool chosen = pthread_barrier_wait(&arena->next_lock);

		if (chosen && i == contest->locks / 2 && contest->half_time)
			contest->half_time();
		fight_over(arena, &arena->row[i]);
	}
	return NULL;
}

unsigned long contest_run(const struct contest *contest)
{
	struct guarded *row = g_new0(struct guarded, contest->locks);
	pthread_t *threads = g_new(pthread_t, contest->threads);
	struct arena arena = { .contest = contest, .row = row };

	MUST(pthread_barrier_init(&arena.next_lock, NULL, contest->threads));
	for (unsigned int i = 0; i < contest->locks; i++)
		lock_init(&row[i].lock, false);
	for (unsigned int i = 0; i < contest->threads; i++)
		MUST(pthread_create(&threads[i], NULL, contestant, &arena));
	for (unsigned int i = 0; i < contest->threads; i++)
		MUST(pthread_join(threads[i], NULL));
	for (unsigned int i = 0; i < contest->locks; i++)
		if (row[i].visits != contest->threads * (unsigned long)VISITS_PER_LOCK)
			errx(EXIT_FAILURE, "lock %u lost visits: it counted %lu", i, row[i].visits);
	g_free(threads);
	g_free(row);
	return arena.biased_visits;
}
