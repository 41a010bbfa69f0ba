/* Chooses the opcode, flags, scatter list and remote memory of each work request. */
#include "requests.h"

#include "frames.h"
#include "random.h"
#include "support/connect.h"

#include <glib.h>

enum {
	ATOMIC_SIZE = sizeof(uint64_t),
	SHORTEST_TSO_SEGMENT = 200,
};

static uint64_t request_id(const struct endpoint *end, uint32_t sequence, bool is_receive)
{
	union request_id id = { .endpoint = end->id,
				.sequence = sequence,
				.is_receive = is_receive };

	return id.wr_id;
}

/* Cuts `length` bytes into pieces, some empty, each at a place of its own in `area`. */
static void scatter(struct ibv_sge *sges, int count, uint32_t length, const struct host *host,
		    const uint8_t *area)
{
	for (int i = 0; i < count; i++) {
		uint32_t piece = i == count - 1 ? length : random_size(length);

		sges[i] = (struct ibv_sge){ random_place(area, piece), piece, host->mr->lkey };
		length -= piece;
	}
}

static uint32_t set_data(struct ibv_send_wr *wr, const struct endpoint *end, const uint8_t *area,
			 uint32_t length)
{
	wr->num_sge = random_between(length ? 1 : 0, end->cap.max_send_sge);
	scatter(wr->sg_list, wr->num_sge, length, end->host, area);
	return length;
}

static uint32_t set_payload(struct ibv_send_wr *wr, const struct endpoint *end, uint32_t longest)
{
	if (one_in(3)) {
		wr->send_flags |= IBV_SEND_INLINE;
		longest = MIN(longest, end->cap.max_inline_data);
	}
	return set_data(wr, end, end->host->memory->source,
			one_in(16) ? longest : random_size(longest));
}

/* A window of type 2 serves only the QP that bound it, and an XRC sender receives nothing. */
static bool can_reach_window(const struct endpoint *peer)
{
	return peer->progress.window.length &&
	       (peer->window->type == IBV_MW_TYPE_1 || peer->receiving_qp == peer->qp);
}

static struct region remote_region(const struct endpoint *peer)
{
	if (can_reach_window(peer) && one_in(2))
		return peer->progress.window;
	return (struct region){ (uintptr_t)peer->host->memory->target, AREA_SIZE,
				peer->host->mr->rkey };
}

static void set_rdma(struct ibv_send_wr *wr, const struct endpoint *end)
{
	struct region region = remote_region(end->peer);
	uint32_t longest = MIN(region.length, LONGEST_MESSAGE);
	uint32_t length =
		wr->opcode == IBV_WR_RDMA_READ
			? set_data(wr, end, end->host->memory->target, random_size(longest))
			: set_payload(wr, end, longest);

	wr->wr.rdma.remote_addr = region.address + random_between(0, region.length - length);
	wr->wr.rdma.rkey = region.rkey;
}

static void set_atomic(struct ibv_send_wr *wr, const struct endpoint *end)
{
	const struct host *peer = end->peer->host;
	const uint8_t *word =
		&peer->memory->target[ATOMIC_SIZE * random_below(AREA_SIZE / ATOMIC_SIZE)];

	/* The first SGE has room for the result. Any more room goes unused. */
	wr->num_sge = one_in(2) ? 1 : random_between(1, end->cap.max_send_sge);
	scatter(wr->sg_list, 1, ATOMIC_SIZE + random_size(ATOMIC_SIZE), end->host,
		end->host->memory->target);
	scatter(wr->sg_list + 1, wr->num_sge - 1, LONGEST_MESSAGE, end->host,
		end->host->memory->target);
	wr->wr.atomic.remote_addr = (uintptr_t)word;
	wr->wr.atomic.rkey = peer->mr->rkey;
	wr->wr.atomic.swap = random_u64();
	wr->wr.atomic.compare_add = random_u64();
	if (one_in(2)) /* so that some comparisons succeed */
		memcpy(&wr->wr.atomic.compare_add, word, ATOMIC_SIZE);
}

static struct ibv_mw_bind_info book_binding(struct endpoint *end)
{
	struct region *window = &end->progress.window;

	window->length = random_between(1, AREA_SIZE);
	window->address = random_place(end->host->memory->target, window->length);
	window->rkey = ibv_inc_rkey(end->window->rkey);
	return (struct ibv_mw_bind_info){
		.mr = end->host->mr,
		.addr = window->address,
		.length = window->length,
		.mw_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
				   random_subset(IBV_ACCESS_REMOTE_ATOMIC),
	};
}

static uint32_t book_invalidation(struct endpoint *owner)
{
	owner->progress.window.length = 0;
	return owner->progress.window.rkey;
}

/* Returns how many receives the frame needs. */
static uint32_t set_frame(struct ibv_send_wr *wr, const struct endpoint *end)
{
	uint8_t *frame = end->host->memory->frames[end->progress.sends_posted % FRAME_SLOTS];
	uint32_t payload = 1 + random_size(LONGEST_MESSAGE - LONGEST_FRAME_HEADER - 1);
	uint32_t header = write_frame(frame, end->peer->id, payload);
	uint32_t skipped = wr->opcode == IBV_WR_TSO ? header : 0;
	uint64_t address = (uintptr_t)frame + skipped;

	set_data(wr, end, end->host->memory->source, header + payload - skipped);
	for (int i = 0; i < wr->num_sge; address += wr->sg_list[i++].length)
		wr->sg_list[i].addr = address;
	wr->send_flags |= random_subset(IBV_SEND_IP_CSUM);

	if (wr->opcode == IBV_WR_SEND) {
		if (header + payload <= end->cap.max_inline_data)
			wr->send_flags |= random_subset(IBV_SEND_INLINE);
		return 1;
	}
	wr->tso.hdr = frame;
	wr->tso.hdr_sz = header;
	wr->tso.mss = random_between(SHORTEST_TSO_SEGMENT, LONGEST_MESSAGE);
	return (payload + wr->tso.mss - 1) / wr->tso.mss;
}

static bool has_window_of_type_2(const struct endpoint *end)
{
	return end->window && end->window->type == IBV_MW_TYPE_2;
}

static bool is_possible(enum ibv_wr_opcode opcode, const struct endpoint *end, bool is_first)
{
	/* The flag of each builder is the bit that its opcode numbers. */
	if (!(send_ops_of(end->transport->type) & 1U << opcode))
		return false;

	switch (opcode) {
	case IBV_WR_BIND_MW: /* it names the old key, which is only updated between chains */
		return has_window_of_type_2(end) && !end->progress.window.length && is_first;
	case IBV_WR_TSO: /* stock misplaces its payload after a send, and at the end of the ring */
		return is_first && end->progress.sends_posted < end->cap.max_send_wr;
	case IBV_WR_LOCAL_INV:
		return has_window_of_type_2(end) && end->progress.window.length;
	case IBV_WR_SEND_WITH_INV:
		return has_window_of_type_2(end->peer) && can_reach_window(end->peer);
	default:
		return true;
	}
}

static enum ibv_wr_opcode random_opcode(const struct endpoint *end, bool is_first)
{
	enum ibv_wr_opcode opcode;

	do
		opcode = one_in(4) ? IBV_WR_SEND : random_between(IBV_WR_RDMA_WRITE, IBV_WR_TSO);
	while (!is_possible(opcode, end, is_first));
	return opcode;
}

static void set_message(struct ibv_send_wr *wr, const struct endpoint *end)
{
	set_payload(wr, end, LONGEST_MESSAGE);
	if (end->ah) {
		wr->wr.ud.ah = end->ah;
		wr->wr.ud.remote_qpn = end->peer->qp->qp_num;
		wr->wr.ud.remote_qkey = DEFAULT_QKEY;
	}
}

/* Fills in what the opcode needs, and returns how many of the peer's receives it will use. */
static uint32_t set_operands(struct ibv_send_wr *wr, struct endpoint *end)
{
	if (end->transport->type == IBV_QPT_RAW_PACKET)
		return set_frame(wr, end);

	switch (wr->opcode) {
	case IBV_WR_SEND_WITH_INV:
		wr->invalidate_rkey = book_invalidation(end->peer);
		/* fall through */
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
		set_message(wr, end);
		return 1;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		set_atomic(wr, end);
		return 0;
	case IBV_WR_BIND_MW:
		wr->bind_mw.mw = end->window;
		wr->bind_mw.bind_info = book_binding(end);
		wr->bind_mw.rkey = end->progress.window.rkey;
		return 0;
	case IBV_WR_LOCAL_INV:
		wr->invalidate_rkey = book_invalidation(end);
		return 0;
	default:
		set_rdma(wr, end);
		return wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	}
}

/* Returns the request's flags. A queue that filled up with no signalled request would never drain.
 */
static unsigned int book_send(struct endpoint *end)
{
	struct progress *progress = &end->progress;
	bool is_signalled = one_in(2) || progress->unsignalled_run + 1 == end->cap.max_send_wr;

	progress->sends_posted++;
	progress->unsignalled_run =
		is_signalled || end->signals_all ? 0 : progress->unsignalled_run + 1;
	return (is_signalled ? IBV_SEND_SIGNALED : 0) | (one_in(8) ? IBV_SEND_FENCE : 0);
}

/* Returns false, with nothing booked, if the peer could not receive the request. */
static bool compose_send(struct send_chain *chain, struct endpoint *end)
{
	struct ibv_send_wr *wr = &chain->requests[chain->count];
	struct progress *peer = &end->peer->progress, peer_before = *peer;
	uint32_t receives;

	*wr = (struct ibv_send_wr){
		.wr_id = request_id(end, end->progress.sends_posted, false),
		.sg_list = chain->sges[chain->count],
		.opcode = random_opcode(end, !chain->count),
		.imm_data = htobe32(random_u32()),
		.qp_type.xrc.remote_srqn = end->peer->srq_number,
	};
	receives = set_operands(wr, end);
	if (receives > peer->receives_posted - peer->receives_claimed) {
		*peer = peer_before;
		return false;
	}
	peer->receives_claimed += receives;
	wr->send_flags |= book_send(end) | (receives && one_in(4) ? IBV_SEND_SOLICITED : 0);
	return true;
}

void compose_sends(struct send_chain *chain, struct endpoint *end, unsigned int most)
{
	for (chain->count = 0; chain->count < most && compose_send(chain, end); chain->count++)
		if (chain->count)
			chain->requests[chain->count - 1].next = &chain->requests[chain->count];
}

struct ibv_mw_bind compose_bind(struct endpoint *end)
{
	struct ibv_mw_bind bind = { .wr_id = request_id(end, end->progress.sends_posted, false) };

	bind.send_flags = book_send(end);
	if (one_in(4))
		book_invalidation(end); /* a binding of no length */
	else
		bind.bind_info = book_binding(end);
	return bind;
}

/* Stock hands an SRQ's empty entries to the adapter, to which a length of 0 means 2 GiB. */
static void drop_empty_entries(struct ibv_recv_wr *wr)
{
	int kept = 0;

	for (int i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length)
			wr->sg_list[kept++] = wr->sg_list[i];
	wr->num_sge = kept;
}

void compose_receives(struct receive_chain *chain, struct endpoint *end, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct ibv_recv_wr *wr = &chain->requests[i];

		*wr = (struct ibv_recv_wr){
			.wr_id = request_id(end, end->progress.receives_posted++, true),
			.next = i + 1 < count ? wr + 1 : NULL,
			.sg_list = chain->sges[i],
			.num_sge = random_between(1, end->cap.max_recv_sge),
		};
		scatter(wr->sg_list, wr->num_sge, sizeof(struct ibv_grh) + LONGEST_MESSAGE,
			end->host, end->host->memory->target);
		if (end->srq)
			drop_empty_entries(wr);
	}
}
