#include "poller.h"

#include "check.h"

enum {
	POSITION_MASK = 0xffffff,
	ARM_RECORD = 1,
};

static uint32_t consumed(const struct poller *poller)
{
	return (stub_kernel.cqes_written - poller->completions.length) & POSITION_MASK;
}

static void check_record(const struct poller *poller)
{
	assert_int_equal(be32toh(*stub_kernel.cq.record), consumed(poller));
}

bool poller_has_room(const struct poller *poller)
{
	return poller->completions.length < (unsigned int)poller->cq->cqe;
}

void poller_expect(struct poller *poller, const uint8_t *entry, const struct completion *completion)
{
	assert_true(poller_has_room(poller));
	stub_kernel_write_cqe(entry);
	g_queue_push_tail(&poller->completions, g_memdup2(completion, sizeof(*completion)));
}

/* Returns false if the buffers are too short. */
static bool scatter(struct poller *poller, const struct completion *completion,
		    const struct scatter_list *buffers)
{
	uint32_t done = 0;

	for (const struct ibv_sge *sge = buffers->sges; sge < buffers->sges + buffers->count;
	     sge++) {
		uint32_t part = MIN(sge->length, completion->payload_size - done);

		if (sge->lkey != NULL_KEY)
			memcpy(&poller->expected_memory[sge->addr - (uintptr_t)poller->memory],
			       completion->payload + done, part);
		done += part;
	}
	return done == completion->payload_size;
}

static struct ibv_wc deliver(struct poller *poller, const struct completion *completion)
{
	struct ibv_wc wc = completion->wc;

	if (!scatter(poller, completion,
		     completion->request ? &completion->request->wqe.data
					 : &completion->receive->buffers))
		wc.status = IBV_WC_LOC_LEN_ERR;
	if (completion->request)
		sender_retire(completion->sender, completion->request);
	else
		receiver_retire(completion->receiver, completion->receive);
	return wc;
}

/* Returns how many completions a poll must give, and whether a rejected one then stops it. */
static int predict(struct poller *poller, int most, struct ibv_wc *wcs, bool *rejects)
{
	int count = 0;

	*rejects = false;
	while (count < most && poller->completions.length) {
		struct completion *next = g_queue_peek_head(&poller->completions);

		*rejects = next->outcome == REJECTED;
		if (*rejects)
			break;
		if (next->outcome == REPOSTED)
			receiver_repost(next->receiver, next->receive);
		else
			wcs[count++] = deliver(poller, next);
		g_free(g_queue_pop_head(&poller->completions));
	}
	return count;
}

static void check_wc(const struct ibv_wc *wc, const struct ibv_wc *expected)
{
	assert_int_equal(wc->wr_id, expected->wr_id);
	assert_int_equal(wc->status, expected->status);
	assert_int_equal(wc->qp_num, expected->qp_num);
	assert_int_equal(wc->vendor_err, expected->vendor_err);
	if (expected->status != IBV_WC_SUCCESS)
		return;
	assert_int_equal(wc->opcode, expected->opcode);
	if (expected->byte_len)
		assert_int_equal(wc->byte_len, expected->byte_len);
	if (!(expected->opcode & IBV_WC_RECV))
		return;
	assert_int_equal(wc->byte_len, expected->byte_len);
	assert_int_equal(wc->wc_flags, expected->wc_flags);
	assert_int_equal(wc->src_qp, expected->src_qp);
	assert_int_equal(wc->slid, expected->slid);
	assert_int_equal(wc->sl, expected->sl);
	assert_int_equal(wc->dlid_path_bits, expected->dlid_path_bits);
	if (expected->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV))
		assert_int_equal(wc->imm_data, expected->imm_data);
}

/* Unlike cq_poll, these two tell of an error and go on. They return the number of completions. */

static int poll_classic(struct ibv_cq_ex *cq, int most, struct ibv_wc *wcs, int *error)
{
	int count = ibv_poll_cq(ibv_cq_ex_to_cq(cq), most, wcs);

	*error = count < 0 ? -count : 0;
	return MAX(count, 0);
}

static int poll_extended(struct ibv_cq_ex *cq, int most, struct ibv_wc *wcs, int *error)
{
	int result = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });
	int count = 0;

	if (!result) {
		do
			wcs[count++] = cq_read_current(cq);
		while (count < most && !(result = ibv_next_poll(cq)));
		ibv_end_poll(cq);
	}
	*error = result == ENOENT ? 0 : result;
	return count;
}

void poller_poll(struct poller *poller, enum poll_api api, int most)
{
	struct ibv_wc wcs[MOST_POLLED], expected[MOST_POLLED];
	bool rejects;
	int error;
	int count = (api == POLL_CQ ? poll_classic : poll_extended)(poller->cq, most, wcs, &error);
	int expected_count = predict(poller, most, expected, &rejects);

	assert_int_equal(count, expected_count);
	for (int i = 0; i < MIN(count, expected_count); i++)
		check_wc(&wcs[i], &expected[i]);
	/* ibv_poll_cq cannot return both completions and an error, so the error waits. */
	rejects &= api == POLL_EXTENDED || !count;
	assert_int_equal(error, rejects ? EIO : 0);
	if (rejects)
		g_free(g_queue_pop_head(&poller->completions));
	check_record(poller);
	if (memcmp(poller->memory, poller->expected_memory, MEMORY_SIZE) != 0)
		fail_msg("a payload did not go from its CQE to its buffers, and only there");
}

void poller_resize(struct poller *poller, int completions)
{
	int before = poller->cq->cqe;
	int error = ibv_resize_cq(ibv_cq_ex_to_cq(poller->cq), completions);

	if (completions < MAX(1, (int)poller->completions.length)) {
		assert_int_equal(error, EINVAL);
		assert_int_equal(poller->cq->cqe, before);
	} else {
		assert_int_equal(error, 0);
		assert_in_range(poller->cq->cqe, completions, 2 * completions);
	}
	check_record(poller);
}

void poller_arm(struct poller *poller)
{
	assert_int_equal(ibv_req_notify_cq(ibv_cq_ex_to_cq(poller->cq), false), 0);
	assert_int_equal(be32toh(stub_kernel.cq.record[ARM_RECORD]),
			 MLX5_CQ_DB_REQ_NOT | consumed(poller));
}

void poller_purge(struct poller *poller, uint32_t user_index)
{
	for (GList *link = poller->completions.head, *next; link; link = next) {
		struct completion *completion = link->data;

		next = link->next;
		if (completion->user_index != user_index)
			continue;
		if (completion->receive)
			receiver_retire(completion->receiver, completion->receive);
		g_queue_delete_link(&poller->completions, link);
		g_free(completion);
	}
	check_record(poller);
}
