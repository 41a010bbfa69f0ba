/*
 * removal MLXSIM: tells every story on one context, and has mlxsim remove the device. Nothing more
 * can be created then, the data path still returns, and everything can be destroyed.
 */
#include "holdings.h"
#include "stories/props.h"

static struct adapter adapter;

static void tell(const struct story *story)
{
	story->tell(&adapter);
}

static void run(char **command)
{
	int status;

	g_assert_true(g_spawn_sync(NULL, command, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL));
	if (status)
		errx(EXIT_FAILURE, "%s failed", command[0]);
}

static void await_fatal_event(void)
{
	struct ibv_async_event event;

	do {
		MUST(ibv_get_async_event(adapter.context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_DEVICE_FATAL);
}

static void use_after_removal(struct ibv_qp *qp, const struct buffer *buffer)
{
	struct ibv_qp_init_attr_ex attr = qp_attributes(adapter.pd, IBV_QPT_RC, qp->send_cq);
	struct ibv_wc wc;

	if (ibv_create_qp_ex(adapter.context, &attr) || errno != EIO ||
	    ibv_resize_cq(qp->send_cq, BUFFER_SIZE) != EIO)
		errx(EXIT_FAILURE, "a control verb on a removed device did not fail with EIO");
	submit(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, buffer_sge(buffer, 0, 1));
	MUST(ibv_req_notify_cq(qp->send_cq, false));
	cq_poll(qp->send_cq, POLL_CQ, 1, &wc);
}

/* `remove` is null for a rehearsal. */
static void perform_all(char **remove)
{
	struct buffer *buffer;
	struct ibv_qp *qp;

	open_adapter(&adapter);
	for_each_story(tell);
	buffer = new_buffer(&adapter);
	qp = new_looped_qp(&adapter, qp_attributes(adapter.pd, IBV_QPT_RC, new_cq(&adapter)));
	if (remove) {
		run(remove);
		await_fatal_event();
		use_after_removal(qp, buffer);
	}
	release_all();
	adapter_close(&adapter);
}

int main(int argc, char **argv)
{
	struct holdings before;

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: removal MLXSIM");
	/* Without this, libibverbs takes the kernel's EIO for a refusal to destroy. */
	MUST(setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", true));
	/* Libraries keep some of what they allocate on first use. */
	run((char *[]){ argv[1], "--inject", "port-up=mlx5_0", NULL });
	perform_all(NULL);

	before = holdings_now();
	perform_all((char *[]){ argv[1], "--inject", "remove=mlx5_0", NULL });
	return holdings_are_as(before) ? EXIT_SUCCESS : EXIT_FAILURE;
}
