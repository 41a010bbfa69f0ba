/* Answers the driver's requests. */
#include "worker.h"
#include "control.h"
#include "stepper.h"
#include "traffic.h"

#include "support/must.h"

enum {
	REQUEST_BYTES = 64
};

/* Lives as long as the process, whose exit releases everything at once. */
static struct {
	struct testbed testbed;
	struct traffic *traffic;
	struct control *control;
} worker;

static json_t *count(void)
{
	return worker.traffic ? traffic_count(worker.traffic) : control_count(worker.control);
}

static json_t *answer(const char *request)
{
	if (g_str_equal(request, ASK_LIBRARY)) {
		g_autofree char *library = testbed_library(&worker.testbed);

		return json_string(library);
	}
	if (g_str_equal(request, ASK_TIME))
		return json_real(worker.traffic ? traffic_time(worker.traffic)
						: control_time(worker.control));
	if (g_str_equal(request, ASK_COUNT))
		return count();
	if (g_str_equal(request, ASK_LISTING)) {
		json_t *counts = count();

		stepper_list(stderr);
		return counts;
	}
	errx(EXIT_FAILURE, "unknown request '%s'", request);
}

void worker_serve(const struct row *row, enum provider provider)
{
	char request[REQUEST_BYTES];

	if (row->locking == SINGLE_THREADED)
		MUST(setenv("MLX5_SINGLE_THREADED", "1", true));
	else
		MUST(unsetenv("MLX5_SINGLE_THREADED"));
	testbed_open(&worker.testbed, provider);
	if (row_group(row) == CONTROL_PATH)
		worker.control = control_create(&worker.testbed, row);
	else
		worker.traffic = traffic_create(&worker.testbed, row);

	while (fgets(request, sizeof(request), stdin)) {
		json_auto_t *reply = answer(g_strchomp(request));

		MUST(json_dumpf(reply, stdout, JSON_ENCODE_ANY));
		putchar('\n');
		MUST(fflush(stdout));
	}
}
