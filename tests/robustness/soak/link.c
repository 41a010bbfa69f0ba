#include "link.h"

#include <glib.h>
#include <inttypes.h>

#include "support/connect.h"
#include "support/must.h"
#include "support/post.h"

enum {
	/* Most messages are inline and arrive inside their CQE. */
	SHORT_MESSAGE = 16,
	LONG_MESSAGE_PERIOD = 61,
	/* In chains. They share no factor, so that trouble strikes all over the ring. */
	ERROR_PERIOD = 211,
	RESET_PERIOD = 307,
	NO_SUCH_KEY = 0xbadbad,
};

static void require(bool holds, const struct link *link, const struct ibv_wc *wc, const char *rule)
{
	if (!holds)
		errx(EXIT_FAILURE,
		     "QP %#x: %s; wr_id %" PRIu64 ", %s; posted %" PRIu64 ", completed %" PRIu64
		     ", received %" PRIu64,
		     wc->qp_num, rule, wc->wr_id, ibv_wc_status_str(wc->status), link->posted,
		     link->completed, link->received);
}

static uint32_t length_of(uint64_t message)
{
	return message % LONG_MESSAGE_PERIOD ? SHORT_MESSAGE : SLOT_SIZE;
}

static uint32_t seed_of(const struct link *link, uint64_t message)
{
	return message ^ GUINT32_SWAP_LE_BE(link->sender->qp_num);
}

static void post_receive(struct link *link, uint64_t slot)
{
	struct ibv_sge sge = buffer_sge(link->ends->inbox, slot * SLOT_SIZE, SLOT_SIZE);
	struct ibv_recv_wr wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 }, *refused;

	MUST(link->receiver->srq ? ibv_post_srq_recv(link->receiver->srq, &wr, &refused)
				 : ibv_post_recv(link->receiver, &wr, &refused));
}

static void post_all_receives(struct link *link)
{
	for (uint64_t slot = 0; slot < LINK_DEPTH; slot++)
		post_receive(link, link->first_slot + slot);
}

static void restart(struct link *link)
{
	qp_move(link->sender, IBV_QPS_RESET);
	qp_move(link->receiver, IBV_QPS_RESET);
	qp_connect(link->sender, link->ends->from, link->receiver, link->ends->to);
	if (!link->receiver->srq)
		post_all_receives(link);
	link->completed = link->received = link->posted;
	link->failure = IBV_WC_SUCCESS;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { LINK_DEPTH, LINK_DEPTH, 1, 1, SHORT_MESSAGE },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE,
	};

	return MUST_GET(ibv_create_qp_ex(pd->context, &attr));
}

void link_open(struct link *link, struct link_ends *ends, unsigned int number, bool uses_srq)
{
	*link = (struct link){
		.ends = ends,
		.sender = create_qp(ends->from->pd, ends->send_cq, NULL),
		.receiver = create_qp(ends->to->pd, ends->receive_cq, uses_srq ? ends->srq : NULL),
		.outbox = buffer_create(ends->from->pd, (size_t)LINK_DEPTH * SLOT_SIZE, 0),
		.first_slot = (uint64_t)number * LINK_DEPTH,
	};
	/* So that the links do not all meet their trouble at once. */
	link->posted = (uint64_t)link->sender->qp_num * 7 * CHAIN;
	restart(link);
	if (uses_srq)
		post_all_receives(link);
}

void link_close(struct link *link)
{
	MUST(ibv_destroy_qp(link->sender));
	MUST(ibv_destroy_qp(link->receiver));
	buffer_destroy(link->outbox);
}

/* With a key that does not exist, at one end or at the other. */
static void spoil(struct link *link, struct ibv_send_wr *wr, bool at_receiver)
{
	link->spoiled = wr->wr_id;
	link->failure = at_receiver ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR;
	if (at_receiver) {
		wr->opcode = IBV_WR_RDMA_WRITE;
		wr->wr.rdma.rkey = NO_SUCH_KEY;
	} else {
		wr->send_flags &= ~IBV_SEND_INLINE;
		wr->sg_list->lkey = NO_SUCH_KEY;
	}
}

static void post_chain(struct link *link, uint64_t chain)
{
	struct ibv_send_wr wrs[CHAIN], *refused;
	struct ibv_sge sges[CHAIN];

	for (size_t i = 0; i < CHAIN; i++) {
		uint64_t message = link->posted++;
		size_t offset = message % LINK_DEPTH * SLOT_SIZE;

		sges[i] = buffer_sge(link->outbox, offset, length_of(message));
		pattern_fill(link->outbox->bytes + offset, sges[i].length, seed_of(link, message));
		wrs[i] = (struct ibv_send_wr){
			.wr_id = message,
			.next = i + 1 < CHAIN ? &wrs[i + 1] : NULL,
			.sg_list = &sges[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.send_flags = sges[i].length == SHORT_MESSAGE ? IBV_SEND_INLINE : 0,
		};
	}
	wrs[CHAIN - 1].send_flags |= IBV_SEND_SIGNALED;
	if (chain % ERROR_PERIOD == 0)
		spoil(link, &wrs[chain % CHAIN], chain / ERROR_PERIOD % 3 == 0);
	MUST(post_requests(link->sender, chain % 3 ? POST_SEND : POST_WR, wrs, &refused));
}

bool link_send(struct link *link)
{
	uint64_t chain = link->posted / CHAIN;

	if (link->failure ||
	    link->posted - MIN(link->completed, link->received) > LINK_DEPTH - CHAIN)
		return false;
	post_chain(link, chain);
	/* A reset in mid-flight would take receives from an SRQ without saying which. */
	if (chain % RESET_PERIOD == 0 && !link->receiver->srq) {
		restart(link);
		link->ends->tally.resets++;
	}
	return true;
}

void link_take_send(struct link *link, const struct ibv_wc *wc)
{
	uint64_t due = link->completed + CHAIN - 1;
	enum ibv_wc_status status = IBV_WC_SUCCESS;

	if (link->failure && link->spoiled <= due) {
		due = MAX(link->spoiled, link->completed);
		status = due == link->spoiled ? link->failure : IBV_WC_WR_FLUSH_ERR;
	}
	require(due < link->posted && wc->wr_id == due && wc->status == status, link, wc,
		"this is not the send completion that is due");
	link->completed = due + 1;
}

void link_take_receive(struct link *link, const struct ibv_wc *wc)
{
	uint64_t due = link->received;
	uint8_t *slot = link->ends->inbox->bytes + wc->wr_id * SLOT_SIZE;

	if (wc->status == IBV_WC_WR_FLUSH_ERR && link->failure && !link->receiver->srq)
		return;
	require(due < (link->failure ? link->spoiled : link->posted) && !wc->status &&
			wc->byte_len == length_of(due) &&
			pattern_span(slot, wc->byte_len, seed_of(link, due)) == wc->byte_len,
		link, wc, "this is not the message that is due");
	memset(slot, BLANK, wc->byte_len);
	link->received++;
	link->ends->tally.delivered++;
	post_receive(link, wc->wr_id);
}

bool link_settle(struct link *link)
{
	if (link->completed != link->posted ||
	    link->received != (link->failure ? link->spoiled : link->posted))
		return false;
	if (link->failure) {
		restart(link);
		link->ends->tally.errors++;
	}
	return true;
}
