/* Posts composed chains through a randomly chosen interface. */
#include "posting.h"

#include "random.h"
#include "requests.h"
#include "support/post.h"
#include "transcript.h"

#include <glib.h>

#define WRONG_KEY_BITS 0x00ff0000U

static unsigned int random_chain_length(uint32_t room)
{
	return one_in(3) ? 1 : random_between(1, MIN(room, LONGEST_CHAIN));
}

void post_random_receives(struct endpoint *end)
{
	struct receive_chain chain;
	struct ibv_recv_wr *unposted;

	if (!receive_room(end))
		return;
	compose_receives(&chain, end, random_chain_length(receive_room(end)));
	if (end->srq)
		MUST(ibv_post_srq_recv(end->srq, chain.requests, &unposted));
	else if (end->wq)
		MUST(ibv_post_wq_recv(end->wq, chain.requests, &unposted));
	else
		MUST(ibv_post_recv(end->qp, chain.requests, &unposted));
}

static void post_chain(struct endpoint *end, struct send_chain *chain)
{
	enum post_api api = end->has_builders && one_in(2) ? POST_WR : POST_SEND;
	struct ibv_send_wr *unposted;

	if (!chain->count)
		return;
	note("post %u on %u through %s", chain->count, end->qp->qp_num,
	     api == POST_WR ? "ibv_wr_*" : "ibv_post_send");
	MUST(post_requests(end->qp, api, chain->requests, &unposted));
	if (chain->requests->opcode == IBV_WR_BIND_MW)
		end->window->rkey = chain->requests->bind_mw.rkey;
}

static void bind_window_of_type_1(struct endpoint *end)
{
	struct ibv_mw_bind bind = compose_bind(end);

	MUST(ibv_bind_mw(end->qp, end->window, &bind));
	NOTE_NUMBER(end->window->rkey);
}

void post_random_sends(struct endpoint *end)
{
	struct send_chain chain;

	if (!send_room(end))
		return;
	if (end->window && end->window->type == IBV_MW_TYPE_1 && one_in(8)) {
		bind_window_of_type_1(end);
		return;
	}
	compose_sends(&chain, end, random_chain_length(send_room(end)));
	post_chain(end, &chain);
}

static void abort_sends(struct endpoint *end)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);
	struct send_chain chain;

	compose_sends(&chain, end, random_chain_length(send_room(end)));
	ibv_wr_start(qp);
	for (unsigned int i = 0; i < chain.count; i++)
		build_request(qp, &chain.requests[i]);
	ibv_wr_abort(qp);
}

/* Not through ibv_wr_*, where stock would overwrite the last request that it accepted. */
static void overfill_sends(struct endpoint *end)
{
	struct ibv_send_wr *unposted;
	struct send_chain chain;

	compose_sends(&chain, end, 1);
	if (chain.count)
		NOTE_STATUS(ibv_post_send(end->qp, chain.requests, &unposted));
}

void withdraw_random_sends(struct endpoint *end)
{
	struct progress before = end->progress, peer_before = end->peer->progress;

	if (!send_room(end))
		overfill_sends(end);
	else if (end->has_builders)
		abort_sends(end);
	end->progress = before;
	end->peer->progress = peer_before;
}

void post_doomed_sends(struct endpoint *end)
{
	struct send_chain chain;

	if (!send_room(end))
		return;
	compose_sends(&chain, end, random_chain_length(send_room(end)));
	for (struct ibv_send_wr *wr = chain.requests; wr < chain.requests + chain.count; wr++) {
		if (wr->opcode == IBV_WR_RDMA_READ || wr->opcode == IBV_WR_RDMA_WRITE)
			wr->wr.rdma.rkey ^= WRONG_KEY_BITS;
		else if (wr->opcode == IBV_WR_SEND && wr->num_sge)
			wr->sg_list->lkey ^= WRONG_KEY_BITS;
	}
	post_chain(end, &chain);
}
