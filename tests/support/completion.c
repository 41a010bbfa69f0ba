/* Polls a CQ through either interface, and waits without starving a modelled adapter. */
#include "support/completion.h"

#include "support/must.h"

#include <unistd.h>

enum {
	NAP_MICROSECONDS = 20,
	SHORT_NAPS = 100,
	SLEEP_MICROSECONDS = 1000,
	MOST_ROUNDS = 60000,
};

static struct ibv_cq_ex *extended(struct ibv_cq *cq)
{
	return (struct ibv_cq_ex *)cq;
}

struct ibv_cq *cq_create(struct ibv_context *context, enum poll_api api, int entries,
			 struct ibv_comp_channel *channel)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.channel = channel,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
	};

	if (api == POLL_CQ)
		return MUST_GET(ibv_create_cq(context, entries, NULL, channel, 0));
	return ibv_cq_ex_to_cq(MUST_GET(ibv_create_cq_ex(context, &attr)));
}

static void read_receive_fields(struct ibv_cq_ex *cq, struct ibv_wc *wc)
{
	wc->src_qp = ibv_wc_read_src_qp(cq);
	wc->slid = ibv_wc_read_slid(cq);
	wc->sl = ibv_wc_read_sl(cq);
	wc->dlid_path_bits = ibv_wc_read_dlid_path_bits(cq);
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		wc->imm_data = ibv_wc_read_imm_data(cq);
	if (wc->wc_flags & IBV_WC_WITH_INV)
		wc->invalidated_rkey = ibv_wc_read_invalidated_rkey(cq);
}

struct ibv_wc cq_read_current(struct ibv_cq_ex *cq)
{
	struct ibv_wc wc = {
		.wr_id = cq->wr_id,
		.status = cq->status,
		.qp_num = ibv_wc_read_qp_num(cq),
	};

	if (wc.status != IBV_WC_SUCCESS) {
		wc.vendor_err = ibv_wc_read_vendor_err(cq);
		return wc;
	}
	wc.opcode = ibv_wc_read_opcode(cq);
	wc.wc_flags = ibv_wc_read_wc_flags(cq);
	wc.byte_len = ibv_wc_read_byte_len(cq);
	if (wc.opcode & IBV_WC_RECV)
		read_receive_fields(cq, &wc);
	return wc;
}

static int poll_extended(struct ibv_cq_ex *cq, int most, struct ibv_wc *wcs)
{
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 });
	int count = 0;

	if (!error) {
		do
			wcs[count++] = cq_read_current(cq);
		while (count < most && !(error = ibv_next_poll(cq)));
		ibv_end_poll(cq);
	}
	return error && error != ENOENT ? -1 : count;
}

int cq_poll(struct ibv_cq *cq, enum poll_api api, int most, struct ibv_wc *wcs)
{
	int count = api == POLL_CQ ? ibv_poll_cq(cq, most, wcs)
				   : poll_extended(extended(cq), most, wcs);

	if (count < 0)
		errx(EXIT_FAILURE, "polling the CQ failed");
	return count;
}

void cq_wait(struct ibv_cq *cq, enum poll_api api, int count, struct ibv_wc *wcs)
{
	unsigned int rounds = 0;

	for (int taken = 0; taken < count;) {
		int more = cq_poll(cq, api, count - taken, wcs + taken);

		if (!more)
			wait_for_adapter(&rounds);
		taken += more;
	}
}

void wait_for_adapter(unsigned int *rounds)
{
	if (++*rounds > MOST_ROUNDS)
		errx(EXIT_FAILURE, "gave up waiting for the adapter");
	usleep(*rounds <= SHORT_NAPS ? NAP_MICROSECONDS : SLEEP_MICROSECONDS);
}
