#include "stream.h"

#include "generate.h"

enum {
	LONGEST_BURST = 8,
	CQE_KINDS = 16,
};

typedef void step(struct choices *choices, struct rig *rig, struct rig_qp *qp);

static void post_sends(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	bool has_builders = !qp->sender.next.underlay;
	enum post_api api = one_in(choices, 2) && has_builders ? POST_WR : POST_SEND;
	struct send_chain chain;

	generate_sends(choices, rig, &qp->sender, api, &chain);
	if (api == POST_WR && one_in(choices, 16))
		sender_abort(&qp->sender, chain.wrs);
	else
		sender_post(&qp->sender, api, chain.wrs);
}

static void post_receives(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	struct receiver *receiver = one_in(choices, 16) ? &qp->own_receiver : qp->receiver;
	struct receive_chain chain;

	generate_receives(choices, rig, receiver, &chain);
	receiver_post(receiver, chain.wrs);
}

static void complete_burst(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	bool sends = one_in(choices, 2);

	for (uint32_t count = 1 + choose(choices, LONGEST_BURST); count; count--) {
		struct cqe_plan plan = generate_cqe(choices, qp);

		(sends ? complete_send : complete_receive)(rig, qp, &plan);
	}
}

static void write_stray(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	static const uint32_t unknown_indices[] = { RIG_QPS, 0x1234, 0xffff, 0xffffff };
	uint8_t kind = choose(choices, CQE_KINDS);
	bool known = kind <= MLX5_CQE_RESP_SEND_INV || kind == MLX5_CQE_REQ_ERR ||
		     kind == MLX5_CQE_RESP_ERR;
	uint32_t user_index = known ? CHOOSE_FROM(choices, unknown_indices) : qp->user_index;

	/* A resize would rightly take that one for the end of the ring. */
	if (kind != MLX5_CQE_RESIZE_CQ)
		write_stray_cqe(rig, user_index, kind, choose(choices, UINT8_MAX));
}

static void poll_some(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	enum poll_api api = one_in(choices, 2) ? POLL_EXTENDED : POLL_CQ;

	poller_poll(&rig->poller, api, 1 + choose(choices, MOST_POLLED));
	receiver_check(qp->receiver);
}

static void resize_or_arm(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	(void)qp;
	if (one_in(choices, 4))
		poller_arm(&rig->poller);
	else
		poller_resize(&rig->poller, choose(choices, 70));
}

static void restart(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	static const enum ibv_qp_state others[] = { IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_ERR };

	rig_restart_qp(rig, qp, one_in(choices, 8) ? CHOOSE_FROM(choices, others) : IBV_QPS_RTS);
}

static void recreate(struct choices *choices, struct rig *rig, struct rig_qp *qp)
{
	struct qp_plan plan = generate_qp(choices);

	rig_create_qp(rig, qp, &plan);
	restart(choices, rig, qp);
}

/* The weights of each emphasis add up to this. */
#define ALL_WEIGHTS 256

static const struct {
	step *run;
	unsigned int weights[EMPHASES];
} steps[] = {
	{ .run = post_sends, .weights = { [WORK_REQUESTS] = 112, [COMPLETIONS] = 48 } },
	{ .run = post_receives, .weights = { [WORK_REQUESTS] = 48, [COMPLETIONS] = 48 } },
	{ .run = complete_burst, .weights = { [WORK_REQUESTS] = 56, [COMPLETIONS] = 96 } },
	{ .run = poll_some, .weights = { [WORK_REQUESTS] = 34, [COMPLETIONS] = 40 } },
	{ .run = write_stray, .weights = { [WORK_REQUESTS] = 1, [COMPLETIONS] = 6 } },
	{ .run = resize_or_arm, .weights = { [WORK_REQUESTS] = 1, [COMPLETIONS] = 10 } },
	{ .run = restart, .weights = { [WORK_REQUESTS] = 2, [COMPLETIONS] = 5 } },
	{ .run = recreate, .weights = { [WORK_REQUESTS] = 2, [COMPLETIONS] = 3 } },
};

static step *choose_step(struct choices *choices, enum emphasis emphasis)
{
	unsigned int drawn = choose(choices, ALL_WEIGHTS);
	size_t i = 0;

	for (; drawn >= steps[i].weights[emphasis]; i++)
		drawn -= steps[i].weights[emphasis];
	return steps[i].run;
}

void run_stream(struct choices *choices, enum emphasis emphasis, uint32_t wrap)
{
	struct rig_plan plan = generate_rig(choices, wrap);
	struct rig *rig = rig_new(&plan);

	for (size_t i = 0; i < RIG_QPS; i++)
		recreate(choices, rig, &rig->qps[i]);
	while (choices->left) {
		struct rig_qp *qp = &rig->qps[choose(choices, RIG_QPS)];

		choose_step(choices, emphasis)(choices, rig, qp);
	}
	while (rig->poller.completions.length)
		poller_poll(&rig->poller, POLL_CQ, MOST_POLLED);
	poller_poll(&rig->poller, POLL_CQ, 1);
	rig_free(rig);
}
