/*
 * Seeded streams against the reference, at each wrap: queue-properties FIRST_SEED SEEDS. A failure
 * names its seed, which repeats it when run alone.
 */
#include <glib.h>

#include "check.h"
#include "stream.h"
#include "stub_kernel.h"
#include "wraps.h"

enum {
	STREAM_WORDS = 4096,
};

static uint32_t seed, first_seed, seeds;

static void run_seeds(enum emphasis emphasis)
{
	for (seed = first_seed; seed - first_seed < seeds; seed++) {
		g_autoptr(GRand) generator = g_rand_new_with_seed(seed);
		uint32_t words[STREAM_WORDS];
		struct choices choices = { (const uint8_t *)words, sizeof(words) };

		for (size_t i = 0; i < STREAM_WORDS; i++)
			words[i] = g_rand_int(generator);
		run_stream(&choices, emphasis, wraps[seed % ARRAY_LENGTH(wraps)]);
	}
}

static void work_request_streams(void **state)
{
	(void)state;
	run_seeds(WORK_REQUESTS);
}

static void completion_streams(void **state)
{
	(void)state;
	run_seeds(COMPLETIONS);
}

static int name_failed_seed(void **state)
{
	(void)state;
	if (seed - first_seed < seeds)
		print_error("the seed was %u\n", seed);
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(work_request_streams, name_failed_seed),
		cmocka_unit_test_teardown(completion_streams, name_failed_seed),
	};

	if (argc != 3 || !(seeds = strtoul(argv[2], NULL, 0)))
		errx(EXIT_FAILURE, "usage: queue-properties FIRST_SEED SEEDS");
	first_seed = strtoul(argv[1], NULL, 0);
	print_message("on the %s data path\n", data_path_name());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
