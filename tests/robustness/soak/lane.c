#include "lane.h"

#include "support/completion.h"
#include "support/must.h"

enum {
	LANE_DEPTH = LINKS_PER_LANE * LINK_DEPTH,
	POLL_BATCH = 32,
};

void lane_open(struct lane *lane, const struct adapter *from, const struct adapter *to)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = LANE_DEPTH / 2, .max_sge = 1 } };

	*lane = (struct lane){
		.turn = PTHREAD_MUTEX_INITIALIZER,
		.ends = {
			.from = from,
			.to = to,
			.send_cq = cq_create(from->context, POLL_EXTENDED, LANE_DEPTH, NULL),
			.receive_cq = cq_create(to->context, POLL_EXTENDED, LANE_DEPTH, NULL),
			.srq = MUST_GET(ibv_create_srq(to->pd, &srq)),
			.inbox = buffer_create(to->pd, (size_t)LANE_DEPTH * SLOT_SIZE,
					       IBV_ACCESS_LOCAL_WRITE),
		},
	};
	for (unsigned int i = 0; i < LINKS_PER_LANE; i++)
		link_open(&lane->links[i], &lane->ends, i, i % 2);
}

void lane_close(struct lane *lane)
{
	for (unsigned int i = 0; i < LINKS_PER_LANE; i++)
		link_close(&lane->links[i]);
	buffer_destroy(lane->ends.inbox);
	MUST(ibv_destroy_srq(lane->ends.srq));
	MUST(ibv_destroy_cq(lane->ends.send_cq));
	MUST(ibv_destroy_cq(lane->ends.receive_cq));
}

static void take(struct lane *lane, const struct ibv_cq *cq, const struct ibv_wc *wc)
{
	for (struct link *link = lane->links; link < lane->links + LINKS_PER_LANE; link++) {
		if (cq == lane->ends.send_cq && wc->qp_num == link->sender->qp_num)
			return link_take_send(link, wc);
		if (cq == lane->ends.receive_cq && wc->qp_num == link->receiver->qp_num)
			return link_take_receive(link, wc);
	}
	errx(EXIT_FAILURE, "a completion names QP %#x, which does not use its CQ", wc->qp_num);
}

static bool drain(struct lane *lane, struct ibv_cq *cq)
{
	enum poll_api api = lane->rounds % 2 ? POLL_EXTENDED : POLL_CQ;
	struct ibv_wc wcs[POLL_BATCH];
	bool any = false;

	for (int count; (count = cq_poll(cq, api, POLL_BATCH, wcs)); any = true)
		for (int i = 0; i < count; i++)
			take(lane, cq, &wcs[i]);
	return any;
}

enum lane_state lane_drive(struct lane *lane, uint64_t quota)
{
	bool moved = drain(lane, lane->ends.receive_cq);
	bool settled = true;

	moved |= drain(lane, lane->ends.send_cq);
	lane->rounds++;
	for (struct link *link = lane->links; link < lane->links + LINKS_PER_LANE; link++) {
		settled &= link_settle(link);
		while (lane->ends.tally.delivered < quota && link_send(link))
			moved = true;
	}
	return moved ? LANE_MOVED : settled ? LANE_IS_DONE : LANE_WAITS;
}

void lane_resize(struct lane *lane, bool large)
{
	MUST(ibv_resize_cq(lane->ends.send_cq, LANE_DEPTH << large));
	MUST(ibv_resize_cq(lane->ends.receive_cq, LANE_DEPTH << large));
}
