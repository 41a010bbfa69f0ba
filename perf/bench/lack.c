/* Finds and reports what a device lacks. */
#include "lack.h"

#include "support/must.h"

#include <jansson.h>
#include <stdio.h>

static G_GNUC_NORETURN void report_lack(const char *cause)
{
	json_auto_t *reply = json_pack("{ss}", LACK_KEY, cause);

	MUST(json_dumpf(reply, stdout, 0));
	putchar('\n');
	MUST(fflush(stdout));
	while (getchar() != EOF)
		continue;
	exit(EXIT_SUCCESS);
}

void *offered(void *object, const char *call)
{
	if (!object)
		report_lack(g_strdup_printf("%.*s: %s", (int)strcspn(call, "("), call,
					    strerror(errno)));
	return object;
}

void require_features(const struct testbed *testbed, const struct row *row)
{
	const struct ibv_device_attr_ex *device = &testbed->adapter.device_attr;
	bool atomic = row->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		      row->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	if (row->qp_type == IBV_QPT_RAW_PACKET && testbed->site.device)
		report_lack("it needs the model, as an adapter would put its frames on the wire");
	if (atomic && device->orig_attr.atomic_cap == IBV_ATOMIC_NONE)
		report_lack("the adapter has no atomics");
	if (row_has_tags(row) && !(device->tm_caps.flags & IBV_TM_CAP_RC))
		report_lack("the adapter has no tag matching");
}
