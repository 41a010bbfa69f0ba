#include "contest.h"

#include <glib.h>
#include <unistd.h>

#include "support/must.h"

enum {
	ENOUGH_TO_OWN = 2050,
	VISITS_PER_LOCK = 300,
	INTERRUPTION_PERIOD = 101,
	SEIZURE_PERIOD = 7,
};

struct arena {
	const struct contest *contest;
	struct guarded *row;
	pthread_barrier_t next_lock;
	atomic_uint biased_locks;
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

bool guarded_visit(struct guarded *guarded, void (*interruption)(void))
{
	bool owned = lock_try_as_owner(&guarded->lock, FOR_THIS_CALL);

	if (!owned)
		lock_acquire_unbiased(&guarded->lock, FOR_THIS_CALL);
	occupy(guarded, interruption);
	lock_release(&guarded->lock);
	return owned;
}

bool earn_bias(struct guarded *guarded)
{
	for (int visit = 0; visit < ENOUGH_TO_OWN; visit++)
		if (guarded_visit(guarded, NULL))
			return true;
	return false;
}

bool new_lock_gets_biased(void)
{
	struct guarded guarded = { .visits = 0 };

	lock_init(&guarded.lock, false);
	return earn_bias(&guarded);
}

static void fight_over(const struct contest *contest, struct guarded *guarded, unsigned int phase)
{
	for (unsigned int visit = phase; visit < phase + VISITS_PER_LOCK; visit++) {
		void (*interruption)(void) =
			visit % INTERRUPTION_PERIOD ? NULL : contest->interruption;

		if (visit % SEIZURE_PERIOD) {
			guarded_visit(guarded, interruption);
			continue;
		}
		lock_seize(&guarded->lock);
		occupy(guarded, interruption);
		lock_release(&guarded->lock);
	}
}

static void *contestant(void *shared)
{
	struct arena *arena = shared;
	const struct contest *contest = arena->contest;

	for (unsigned int i = 0; i < contest->locks; i++) {
		bool chosen = pthread_barrier_wait(&arena->next_lock);

		if (chosen) {
			arena->biased_locks += earn_bias(&arena->row[i]);
			arena->row[i].visits = 0;
		}
		pthread_barrier_wait(&arena->next_lock);
		if (chosen && i == contest->locks / 2 && contest->half_time)
			contest->half_time();
		fight_over(contest, &arena->row[i], i);
	}
	return NULL;
}

unsigned int contest_run(const struct contest *contest)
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
	return arena.biased_locks;
}
