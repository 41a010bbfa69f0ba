/* Builds the work requests of a row. */
#include "requests.h"

#include "support/connect.h"

#include <infiniband/tm_types.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <sys/param.h>

enum {
	TSO_SEGMENT_BYTES = 1460,
	SHUFFLED_SIZE_CLASSES = 6,
	SMALLEST_SIZE_CLASS = 8,
};

struct shape {
	enum ibv_wr_opcode opcode;
	int sges;
	int bytes;
	bool inline_data;
};

static struct shape random_shape(GRand *random)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,	  IBV_WR_SEND_WITH_IMM,	      IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE_WITH_IMM,
	};
	int size_class = SMALLEST_SIZE_CLASS << g_rand_int_range(random, 0, SHUFFLED_SIZE_CLASSES);
	struct shape shape;

	shape.opcode = opcodes[g_rand_int_range(random, 0, G_N_ELEMENTS(opcodes))];
	shape.sges = g_rand_int_range(random, 1, SHUFFLED_MAX_SGES + 1);
	shape.bytes = g_rand_int_range(random, size_class / 2, size_class) + 1;
	shape.inline_data =
		shape.opcode != IBV_WR_RDMA_READ && shape.bytes * shape.sges <= SHUFFLED_MAX_INLINE;
	return shape;
}

static struct shape shape_of(const struct row *row, int index, GRand *random)
{
	switch (row->mix) {
	case SHUFFLED:
		return random_shape(random);
	case BIND_AND_INVALIDATE:
		return (struct shape){ .opcode = index % 2 ? IBV_WR_LOCAL_INV : IBV_WR_BIND_MW };
	case BIND_AND_SEND:
		return index % 2 ? (struct shape){ IBV_WR_SEND_WITH_INV, 1, row->bytes, false }
				 : (struct shape){ .opcode = IBV_WR_BIND_MW };
	default:
		return (struct shape){ row->opcode, row_send_sges(row), row->bytes,
				       row->inline_data };
	}
}

static int distinct_sends(const struct row *row)
{
	switch (row->mix) {
	case SHUFFLED:
		return MAX_BATCH;
	case BIND_AND_INVALIDATE:
	case BIND_AND_SEND:
		return 2;
	default:
		return MAX(row_send_chain(row), row->signal_every);
	}
}

/* It lies where receives would, as a raw packet QP gets none. */
static void *tso_header(const struct testbed *testbed)
{
	struct __attribute__((packed)) {
		struct ether_header ethernet;
		struct iphdr ip;
		struct tcphdr tcp;
	} header = {
		.ip = { .version = IPVERSION, .ihl = 5, .ttl = IPDEFTTL, .protocol = IPPROTO_TCP },
		.tcp = { .doff = 5 },
	};

	G_STATIC_ASSERT(sizeof(header) == TSO_HEADER_BYTES);
	header.ethernet.ether_type = htobe16(ETHERTYPE_IP);
	return memcpy(testbed_place(testbed, &testbed->received, sizeof(header)), &header,
		      sizeof(header));
}

static void set_operands(struct ibv_send_wr *wr, const struct testbed *testbed,
			 const struct queues *queues)
{
	uintptr_t target = (uintptr_t)testbed->buffers->target;

	switch (wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		wr->wr.atomic.remote_addr = target;
		wr->wr.atomic.rkey = testbed->mr->rkey;
		wr->wr.atomic.compare_add = 1;
		break;
	case IBV_WR_BIND_MW:
		wr->bind_mw.mw = queues->window;
		wr->bind_mw.rkey = ibv_inc_rkey(queues->window->rkey);
		wr->bind_mw.bind_info =
			(struct ibv_mw_bind_info){ testbed->mr, target, BUFFER_BYTES,
						   IBV_ACCESS_REMOTE_WRITE };
		break;
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		wr->invalidate_rkey = ibv_inc_rkey(queues->window->rkey);
		break;
	case IBV_WR_TSO:
		wr->tso.hdr = tso_header(testbed);
		wr->tso.hdr_sz = TSO_HEADER_BYTES;
		wr->tso.mss = TSO_SEGMENT_BYTES;
		break;
	default:
		wr->wr.rdma.remote_addr = target;
		wr->wr.rdma.rkey = testbed->mr->rkey;
	}
}

static void set_destination(struct ibv_send_wr *wr, const struct queues *queues)
{
	wr->qp_type.xrc.remote_srqn = queues->srq_number;
	if (queues->ah) {
		wr->wr.ud.ah = queues->ah;
		wr->wr.ud.remote_qpn = queues->qps[0]->qp_num;
		wr->wr.ud.remote_qkey = DEFAULT_QKEY;
	}
}

static void build_send(struct send_request *request, const struct testbed *testbed,
		       struct shape shape, bool signalled)
{
	char *payload = testbed_place(testbed, &testbed->source, (size_t)shape.sges * shape.bytes);

	request->wr_flags = signalled ? IBV_SEND_SIGNALED : 0;
	request->wr = (struct ibv_send_wr){
		.opcode = shape.opcode,
		.sg_list = request->sges,
		.num_sge = shape.sges,
		.send_flags = request->wr_flags | (shape.inline_data ? IBV_SEND_INLINE : 0),
	};
	for (int i = 0; i < shape.sges; i++) {
		char *piece = payload + i * shape.bytes;

		request->sges[i] =
			(struct ibv_sge){ (uintptr_t)piece, shape.bytes, testbed->source.mr->lkey };
		request->pieces[i] = (struct ibv_data_buf){ piece, shape.bytes };
	}
}

static void write_tag_header(const struct send_request *request)
{
	const struct ibv_tmh header = { .opcode = IBV_TMH_EAGER, .tag = htobe64(TAG) };

	memcpy(request->pieces->addr, &header, sizeof(header));
}

/* A message must need every SGE of a poll that scatters, and reach the end of its page. */
static int receive_capacity(const struct testbed *testbed, const struct row *row)
{
	bool scatters = row->workload == POLL_RECEIVES && row_receive_sges(row) > 1;
	bool tight = scatters || (testbed->site.placement == PAGE_END && row->mix != SHUFFLED);

	if (!tight)
		return BUFFER_BYTES;
	return row->bytes * row_send_sges(row) + row_added_bytes(row);
}

static void build_receive(struct receive_request *request, const struct testbed *testbed,
			  const struct row *row)
{
	int sges = row_receive_sges(row);
	int capacity = receive_capacity(testbed, row);
	uint32_t bytes = capacity == BUFFER_BYTES ? capacity / sges : howmany(capacity, sges);
	char *buffer = testbed_place(testbed, &testbed->received, (size_t)sges * bytes);

	request->wr = (struct ibv_recv_wr){ .sg_list = request->sges, .num_sge = sges };
	for (int i = 0; i < sges; i++)
		request->sges[i] = (struct ibv_sge){ (uintptr_t)buffer + i * bytes, bytes,
						     testbed->received.mr->lkey };
}

/* Each is signalled, as an application must know that a tag is listed before it counts on it. */
static void build_tag(struct ibv_ops_wr *wr, const struct ibv_recv_wr *receive)
{
	*wr = (struct ibv_ops_wr){
		.next = receive->next ? wr + 1 : NULL,
		.opcode = IBV_WR_TAG_ADD,
		.flags = IBV_OPS_SIGNALED,
		.tm.add = { receive->wr_id, receive->sg_list, receive->num_sge, TAG, UINT64_MAX },
	};
}

void requests_build(struct requests *requests, const struct testbed *testbed,
		    const struct queues *queues, const struct row *row, GRand *random)
{
	requests->send_count = distinct_sends(row);
	for (int i = 0; i < requests->send_count; i++) {
		struct send_request *send = &requests->sends[i];

		build_send(send, testbed, shape_of(row, i, random),
			   (i + 1) % row->signal_every == 0);
		set_operands(&send->wr, testbed, queues);
		set_destination(&send->wr, queues);
		if (row_has_tags(row))
			write_tag_header(send);
		send->direct = queues->direct;
		send->wr.wr_id = g_rand_int(random);
		if ((i + 1) % row_send_chain(row))
			send->wr.next = &send[1].wr;
	}
	for (int i = 0; i < row_receive_chain(row); i++) {
		struct receive_request *receive = &requests->receives[i];

		build_receive(receive, testbed, row);
		receive->wr.wr_id = g_rand_int(random);
		if (i + 1 < row_receive_chain(row))
			receive->wr.next = &receive[1].wr;
		build_tag(&requests->tags[i], &receive->wr);
	}
}
