/* Answers the driver's requests. */
#include "worker.h"
#include "control.h"
#include "handover.h"
#include "lack.h"
#include "paced.h"
#include "stepper.h"
#include "traffic.h"

#include "support/must.h"

enum {
	REQUEST_BYTES = 64
};

/* Lives as long as the process, whose exit releases everything at once. */
static struct {
	const struct row *row;
	struct testbed testbed;
	struct traffic *traffic;
	struct control *control;
} worker;

static double time_burst(void)
{
	if (worker.traffic)
		return traffic_time(worker.traffic);
	if (worker.control)
		return control_time(worker.control);
	if (worker.row->workload == POST_BESIDE_BUSY)
		return paced_time(&worker.testbed, worker.row);
	return handover_time(&worker.testbed, worker.row);
}

static json_t *count(void)
{
	if (worker.control)
		return control_count(worker.control);
	return worker.row->threads == 1 ? traffic_count(worker.traffic) : json_object();
}

static json_t *answer(const char *request)
{
	if (g_str_equal(request, ASK_LIBRARY)) {
		g_autofree char *library = testbed_library(&worker.testbed);

		return json_string(library);
	}
	if (g_str_equal(request, ASK_TIME))
		return json_real(time_burst());
	if (g_str_equal(request, ASK_COUNT))
		return count();
	if (g_str_equal(request, ASK_LISTING)) {
		json_t *counts = count();

		stepper_list(stderr);
		return counts;
	}
	errx(EXIT_FAILURE, "unknown request '%s'", request);
}

static void set_only_if(bool condition, const char *variable, const char *value)
{
	MUST(condition ? setenv(variable, value, true) : unsetenv(variable));
}

void worker_serve(const struct row *row, enum provider provider, struct site site)
{
	char request[REQUEST_BYTES];

	set_only_if(row->locking == SINGLE_THREADED, "MLX5_SINGLE_THREADED", "1");
	set_only_if(row->locking == PLAIN_LOCKS, "MLXV_LOCKS", "plain");
	worker.row = row;
	if (row->placement)
		site.placement = row->placement;
	testbed_open(&worker.testbed, provider, &site);
	require_features(&worker.testbed, row);
	if (row_is_control(row))
		worker.control = control_create(&worker.testbed, row);
	else if (row->group != HAND_OVER)
		worker.traffic = traffic_create(&worker.testbed, row);

	while (fgets(request, sizeof(request), stdin)) {
		json_auto_t *reply = answer(g_strchomp(request));

		MUST(json_dumpf(reply, stdout, JSON_ENCODE_ANY));
		putchar('\n');
		MUST(fflush(stdout));
	}
}
