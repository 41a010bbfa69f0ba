/* Runs a row of the control path. */
#include "control.h"
#include "host.h"
#include "lack.h"
#include "wear.h"

#include "support/ioctl_hook.h"
#include "support/must.h"

enum {
	DEPTH = 128,
	BYTES_PER_KIB = 1024,
};

struct footprint {
	long commands;
	long mappings;
	long resident_bytes;
};

struct control {
	const struct testbed *testbed;
	const struct row *row;
	struct ibv_cq *cq;
	void **objects;
	int done;
	struct footprint before;
};

static _Thread_local long commands_issued;
static _Thread_local int64_t nanoseconds_in_commands;
static bool timing_commands;

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	commands_issued++;
	if (!timing_commands)
		return NEXT(ioctl)(fd, request, argument);

	int64_t started = host_nanoseconds();
	int result = NEXT(ioctl)(fd, request, argument);

	nanoseconds_in_commands += host_nanoseconds() - started;
	return result;
}

/* Stands still during kernel commands in the rows that leave them out. */
static int64_t row_nanoseconds(void)
{
	return host_nanoseconds() - nanoseconds_in_commands;
}

static struct footprint footprint_now(void)
{
	g_autofree char *resident_kib = host_proc_field("/proc/self/smaps_rollup", "Rss");
	g_auto(GStrv) mappings = host_mappings();

	return (struct footprint){ commands_issued, g_strv_length(mappings),
				   strtol(resident_kib, NULL, 10) * BYTES_PER_KIB };
}

static struct ibv_cq *create_cq(const struct control *control)
{
	return OFFERED(ibv_create_cq(control->testbed->adapter.context, DEPTH, NULL, NULL, 0));
}

static struct ibv_qp *create_qp(const struct control *control)
{
	int depth = control->row->depth ? control->row->depth : DEPTH;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = control->cq,
		.recv_cq = control->cq,
		.cap = { .max_send_wr = depth,
			 .max_recv_wr = depth,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};

	return OFFERED(ibv_create_qp(control->testbed->adapter.pd, &attr));
}

static void cycle_qps(const struct control *control, void **objects)
{
	for (int i = 0; i < control->row->batch; i++)
		objects[i] = create_qp(control);
	for (int i = 0; i < control->row->batch; i++)
		MUST(ibv_destroy_qp(objects[i]));
}

static void operate(struct control *control)
{
	void **object = &control->objects[control->done];

	control->done += control->row->batch;
	switch (control->row->workload) {
	case OPEN_DEVICES:
		*object = MUST_GET(ibv_open_device(control->testbed->adapter.context->device));
		break;
	case CREATE_CQS:
		*object = create_cq(control);
		break;
	case CREATE_QPS:
		*object = create_qp(control);
		break;
	case DESTROY_QPS:
		MUST(ibv_destroy_qp(*object));
		break;
	case CYCLE_CQS:
		MUST(ibv_destroy_cq(create_cq(control)));
		break;
	case CYCLE_QPS:
		cycle_qps(control, object);
		break;
	default:
		g_assert_not_reached();
	}
}

struct control *control_create(const struct testbed *testbed, const struct row *row)
{
	struct control *control = g_new0(struct control, 1);

	timing_commands = row->group == CONTROL_WITHOUT_KERNEL;
	control->testbed = testbed;
	control->row = row;
	control->cq = create_cq(control);
	control->objects = g_new(void *, row->queues);
	for (int i = 0; i < row->queues; i++)
		control->objects[i] = row->workload == DESTROY_QPS ? create_qp(control) : NULL;
	footprint_now(); /* its own first run makes pages resident */
	control->before = footprint_now();
	return control;
}

double control_time(struct control *control)
{
	int count = control->row->queues / CONTROL_BURSTS;

	if (control->done + count > control->row->queues)
		errx(EXIT_FAILURE, "a row of the control path has only %d bursts", CONTROL_BURSTS);

	int64_t started = row_nanoseconds();

	for (int i = 0; i < count; i += control->row->batch)
		operate(control);
	return (double)(row_nanoseconds() - started) / count;
}

json_t *control_count(struct control *control)
{
	while (control->done < control->row->queues)
		operate(control);

	struct footprint before = control->before;
	struct footprint after = footprint_now();
	double objects = control->done;

	if (control->row->used) {
		for (int i = 0; i < control->done; i++)
			wear_in(control->testbed, control->objects[i], DEPTH);
		after.resident_bytes = footprint_now().resident_bytes;
	}
	return json_pack("{sf sf sf}", "commands", (after.commands - before.commands) / objects,
			 "mappings", (after.mappings - before.mappings) / objects, "resident_bytes",
			 (after.resident_bytes - before.resident_bytes) / objects);
}
