/*
 * Times each call of a paced thread beside a busy one. The model is held, so the two can post only
 * until the send queue is full. A burst fills it as often as it takes to get enough samples, and
 * the model empties it in between.
 */
#include "paced.h"
#include "delivery.h"
#include "host.h"
#include "loops.h"
#include "percentile.h"

#include <stdatomic.h>

enum {
	PERIOD_NANOSECONDS = 5000,
	SAMPLES = 2000,
	PERCENTILE = 99,
	/* The two threads' shares of the queue. Neither is ever refused. */
	PACED_POSTS = 512,
	BUSY_POSTS = DEEPEST_SEND_QUEUE - PACED_POSTS,
	/* The first calls of a fill find cold caches, and there are enough of them to be the p99.
	 */
	LEAD_IN = 4,
	MOST_FILLS = 1000,
};

struct contest {
	struct lane *busy;
	struct lane *paced;
	int sample_count;
	double samples[SAMPLES]; /* also keeps the shared words below off the cache line above */
	atomic_int busy_posts;
	atomic_bool paced_ready;
};

static void post_without_pause(void *argument)
{
	struct contest *contest = argument;
	struct lane *lane = contest->busy;

	while (!atomic_load(&contest->paced_ready))
		continue;
	for (int posts = 0; posts < BUSY_POSTS;) {
		posts += post_sends(lane, MAX_BATCH);
		atomic_store_explicit(&contest->busy_posts, posts, memory_order_relaxed);
	}
}

static int64_t time_one_post(struct lane *lane, int64_t *due)
{
	int64_t started;

	do
		started = host_nanoseconds();
	while (started < *due);
	post_sends(lane, 1);

	int64_t finished = host_nanoseconds();

	/* After a late call the other thread still gets a whole period to itself. */
	*due = (finished < started + PERIOD_NANOSECONDS ? started : finished) + PERIOD_NANOSECONDS;
	return finished - started;
}

static void post_at_a_pace(void *argument)
{
	struct contest *contest = argument;
	int64_t due = 0;
	int before = 0;

	atomic_store(&contest->paced_ready, true);
	for (int call = 0; call < PACED_POSTS && before < BUSY_POSTS; call++) {
		int64_t nanoseconds = time_one_post(contest->paced, &due);
		int after = atomic_load_explicit(&contest->busy_posts, memory_order_relaxed);

		/* A call says nothing of contention if the other thread was off its CPU. */
		if (call >= LEAD_IN && after > before && contest->sample_count < SAMPLES)
			contest->samples[contest->sample_count++] = (double)nanoseconds;
		before = after;
	}
}

static void fill_queue(struct contest *contest)
{
	struct tally missing = { 0 };

	lane_plan(contest->busy);
	lane_plan(contest->paced);
	atomic_store(&contest->busy_posts, 0);
	atomic_store(&contest->paced_ready, false);
	host_run_on_two_cpus(post_without_pause, post_at_a_pace, contest);

	deliver(contest->paced);
	poll_leftovers(contest->paced);
	tally_missing(&missing, contest->busy, 1);
	tally_missing(&missing, contest->paced, 1);
	check_none_missing(missing);
}

double paced_time(const struct testbed *testbed, const struct row *row)
{
	struct queues *queues = queues_create(testbed, row, DEEPEST_SEND_QUEUE);
	struct contest contest = {
		.busy = lane_create(testbed, queues, row, BUSY_POSTS),
		.paced = lane_create(testbed, queues, row, PACED_POSTS),
	};

	for (int fills = 0; contest.sample_count < SAMPLES; fills++) {
		if (fills == MOST_FILLS)
			errx(EXIT_FAILURE, "the two threads hardly ever ran at the same time");
		fill_queue(&contest);
	}
	lane_destroy(contest.paced);
	lane_destroy(contest.busy);
	queues_destroy(queues, row);
	return percentile(contest.samples, SAMPLES, PERCENTILE);
}
