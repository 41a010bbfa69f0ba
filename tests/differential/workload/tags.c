/* Tag matching: tags are added and removed while messages arrive, expected and not. */
#include "objects.h"
#include "random.h"
#include "scenarios.h"
#include "support/completion.h"
#include "support/connect.h"
#include "transcript.h"

#include <infiniband/tm_types.h>

enum {
	STEPS = 2000,
	LIST_LENGTH = 8,
	TAG_VALUES = 4, /* few, so that messages often match */
	QUEUE_DEPTH = 16,
	CQ_ENTRIES = 63,
};

struct matcher {
	struct host *sender, *receiver;
	struct ibv_cq *send_cq;
	struct ibv_cq_ex *cq;
	struct ibv_srq *srq;
	struct ibv_qp *sending_qp, *receiving_qp;
	uint32_t unexpected_count;
	struct entry {
		bool is_listed;
		uint32_t handle;
	} entries[LIST_LENGTH]; /* indexed by the wr_id of the tag's buffer */
};

static struct ibv_sge random_buffer(const struct host *host)
{
	return (struct ibv_sge){ random_place(host->memory->target, LONGEST_MESSAGE),
				 LONGEST_MESSAGE, host->mr->lkey };
}

static void post_buffer(struct matcher *matcher)
{
	struct ibv_sge sge = random_buffer(matcher->receiver);
	struct ibv_recv_wr wr = { .wr_id = random_u64(), .sg_list = &sge, .num_sge = 1 }, *unposted;

	MUST(ibv_post_srq_recv(matcher->srq, &wr, &unposted));
}

static void change_list(struct matcher *matcher)
{
	struct entry *entry = &RANDOM_ELEMENT(matcher->entries);
	struct ibv_sge sge = random_buffer(matcher->receiver);
	struct ibv_ops_wr *unposted;
	struct ibv_ops_wr wr = {
		.wr_id = random_u64(),
		.opcode = entry->is_listed ? IBV_WR_TAG_DEL : IBV_WR_TAG_ADD,
		.flags = IBV_OPS_SIGNALED | IBV_OPS_TM_SYNC,
		.tm = { .unexpected_cnt = matcher->unexpected_count,
			.handle = entry->handle,
			.add = { .recv_wr_id = entry - matcher->entries,
				 .sg_list = &sge,
				 .num_sge = 1,
				 .tag = random_below(TAG_VALUES),
				 .mask = one_in(4) ? 1 : UINT64_MAX } },
	};

	wr.tm.add.tag &= wr.tm.add.mask;
	if (one_in(8))
		wr.opcode = IBV_WR_TAG_SYNC;
	else
		entry->is_listed = !entry->is_listed;
	MUST(ibv_post_srq_ops(matcher->srq, &wr, &unposted));
	entry->handle = wr.tm.handle;
	NOTE_NUMBER(entry->handle);
}

static void send_message(struct matcher *matcher)
{
	struct ibv_tmh header = {
		.opcode = one_in(4) ? IBV_TMH_NO_TAG : IBV_TMH_EAGER,
		.app_ctx = htobe32(random_u32()),
		.tag = htobe64(random_below(TAG_VALUES)),
	};
	uint8_t *message = matcher->sender->memory->source;
	struct ibv_sge sge = { (uintptr_t)message,
			       sizeof(header) + random_size(LONGEST_MESSAGE - sizeof(header)),
			       matcher->sender->mr->lkey };
	struct ibv_send_wr *unposted;
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	struct ibv_wc wc;

	memcpy(message, &header, sizeof(header));
	MUST(ibv_post_send(matcher->sending_qp, &wr, &unposted));
	run_adapters(matcher->sender);
	cq_wait(matcher->send_cq, POLL_CQ, 1, &wc);
	note_completion(&wc);
}

/* Returns whether it used one of the SRQ's ordinary buffers. */
static bool take_completion(struct matcher *matcher)
{
	struct ibv_cq_ex *cq = matcher->cq;
	enum ibv_wc_opcode opcode = ibv_wc_read_opcode(cq);
	unsigned int flags = ibv_wc_read_wc_flags(cq);
	struct ibv_wc_tm_info info;

	note("tag completion wr_id=%llx status=%d opcode=%d flags=%#x",
	     (unsigned long long)cq->wr_id, cq->status, opcode, flags);
	if (opcode != IBV_WC_TM_RECV && opcode != IBV_WC_TM_NO_TAG)
		return false;
	NOTE_NUMBER(ibv_wc_read_byte_len(cq));
	if (flags & (IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID)) {
		ibv_wc_read_tm_info(cq, &info);
		NOTE_NUMBER(info.tag);
		NOTE_NUMBER(info.priv);
		matcher->entries[cq->wr_id % LIST_LENGTH].is_listed = false;
		return false;
	}
	matcher->unexpected_count += opcode == IBV_WC_TM_RECV;
	return true;
}

static void drain(struct matcher *matcher)
{
	while (!ibv_start_poll(matcher->cq, &(struct ibv_poll_cq_attr){ 0 })) {
		bool used_buffer = take_completion(matcher);

		ibv_end_poll(matcher->cq);
		if (used_buffer)
			post_buffer(matcher);
	}
	note_target(matcher->receiver);
}

static void create_receiver(struct matcher *matcher)
{
	struct ibv_pd *pd = matcher->receiver->adapter.pd;
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = CQ_ENTRIES,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_TM_INFO,
	};
	struct ibv_srq_init_attr_ex srq_attr = {
		.attr = { .max_wr = QUEUE_DEPTH, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
			     IBV_SRQ_INIT_ATTR_TM,
		.srq_type = IBV_SRQT_TM,
		.pd = pd,
		.tm_cap = { .max_num_tags = LIST_LENGTH, .max_ops = QUEUE_DEPTH },
	};
	struct ibv_qp_init_attr qp_attr = { .qp_type = IBV_QPT_RC };

	matcher->cq = MUST_GET(ibv_create_cq_ex(pd->context, &cq_attr));
	srq_attr.cq = qp_attr.send_cq = qp_attr.recv_cq = ibv_cq_ex_to_cq(matcher->cq);
	matcher->srq = qp_attr.srq = MUST_GET(ibv_create_srq_ex(pd->context, &srq_attr));
	matcher->receiving_qp = MUST_GET(ibv_create_qp(pd, &qp_attr));
	for (int i = 0; i < QUEUE_DEPTH; i++)
		post_buffer(matcher);
}

void exercise_tag_matching(struct host hosts[HOSTS])
{
	struct matcher matcher = { &hosts[0], &hosts[1], .send_cq = create_small_cq(&hosts[0]) };

	matcher.sending_qp = create_small_qp(hosts[0].adapter.pd, matcher.send_cq, IBV_QPT_RC);
	create_receiver(&matcher);
	qp_connect(matcher.sending_qp, &hosts[0].adapter, matcher.receiving_qp, &hosts[1].adapter);

	for (int step = 0; step < STEPS; step++) {
		if (one_in(2)) {
			send_message(&matcher);
		} else {
			change_list(&matcher);
			run_adapters(matcher.receiver);
		}
		drain(&matcher);
	}

	MUST(ibv_destroy_qp(matcher.sending_qp));
	MUST(ibv_destroy_qp(matcher.receiving_qp));
	MUST(ibv_destroy_srq(matcher.srq));
	MUST(ibv_destroy_cq(ibv_cq_ex_to_cq(matcher.cq)));
	MUST(ibv_destroy_cq(matcher.send_cq));
}
