/*
 * Tells every story under valgrind. With --unset-field it instead lets one undefined field reach
 * the kernel, which valgrind must report.
 */
#include <stdio.h>

#include "inspection.h"
#include "stories/props.h"

static struct adapter adapter;
/* libibverbs keeps its devices for good, by pointers into their middle, which look like leaks. */
static struct ibv_device **volatile devices;

static void tell(const struct story *story)
{
	puts(story->name);
	story->tell(&adapter);
	release_all();
}

/* Nothing in user space looks at the limit, so only the inspection can notice. */
static void leave_a_field_unset(void)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_srq *srq = OWN(ibv_create_srq(adapter.pd, &attr));

	(void)VALGRIND_MAKE_MEM_UNDEFINED(&attr.attr.srq_limit, sizeof(attr.attr.srq_limit));
	MUST(ibv_modify_srq(srq, &attr.attr, IBV_SRQ_LIMIT));
	release_all();
}

int main(int argc, char **argv)
{
	bool unset_field = argc == 2 && !strcmp(argv[1], "--unset-field");

	if (!RUNNING_ON_VALGRIND || argc != 1 + unset_field)
		errx(EXIT_FAILURE, "usage: valgrind memcheck [--unset-field]");
	devices = MUST_GET(ibv_get_device_list(NULL));
	open_adapter(&adapter);
	if (unset_field) {
		leave_a_field_unset();
	} else {
		for_each_story(tell);
		inspection_finish(adapter_is_ethernet(&adapter));
	}
	adapter_close(&adapter);
	return 0;
}
