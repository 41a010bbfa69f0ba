#include "underlay.h"

#include "support/buffer.h"
#include "support/connect.h"
#include "support/must.h"

#include <infiniband/mlx5dv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	UNIT = 16,
	MOST_PIECES = 3,
	PIECE_ROOM = 64,
	PACKET_ROOM = MOST_PIECES * PIECE_ROOM,
};

/* Fixed, since WQEs name it. It is clear of the heap, the libraries and the sanitizers' shadow. */
#define PACKET_ADDRESS ((uintptr_t)0x200000000000)

/* The first is around the 4 bytes that must be in the WQE, or the 18 that may. */
static const uint32_t packets[][MOST_PIECES] = {
	{ 3 },	{ 4 },	  { 5 },     { 17 },	    { 18 },	    { 19 },
	{ 64 }, { 4, 9 }, { 18, 9 }, { 17, 0, 30 }, { 64, 64, 64 },
};

static struct ibv_qp *create_qp(const struct adapter *adapter, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_UD,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 64,
			 .max_send_sge = MOST_PIECES,
			 .max_inline_data = PACKET_ROOM },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = adapter->pd,
		.create_flags = IBV_QP_CREATE_SOURCE_QPN,
		.source_qpn = 0x48,
	};
	struct ibv_qp *qp = MUST_GET(ibv_create_qp_ex(adapter->context, &attr));

	printf("an underlay takes %u sends of %u inline bytes\n", attr.cap.max_send_wr,
	       attr.cap.max_inline_data);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		qp_move(qp, state);
	return qp;
}

static struct mlx5dv_qp queues_of(struct ibv_qp *qp)
{
	struct mlx5dv_qp queues = { 0 };

	MUST(mlx5dv_init_obj(&(struct mlx5dv_obj){ .qp = { qp, &queues } }, MLX5DV_OBJ_QP));
	return queues;
}

static void *map_memory_at(uintptr_t page, int how)
{
	void *memory = mmap((void *)page, getpagesize(), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | how, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map memory at %p", (void *)page);
	return memory;
}

/* The ring starts out zero and is not lapped, so even the padding can be compared. */
static void send_and_show(struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	const struct mlx5dv_qp queues = queues_of(qp);
	size_t block = be32toh(queues.dbrec[MLX5_SND_DBR]);
	uint8_t *wqe = (uint8_t *)queues.sq.buf + block * queues.sq.stride;
	struct mlx5_wqe_ctrl_seg *control = (void *)wqe;
	struct ibv_send_wr *refused;
	int error = ibv_post_send(qp, wr, &refused);

	printf("underlay opcode %d, flags %#x: %d ", wr->opcode, wr->send_flags, error);
	if (!error) {
		/* That leaves the size. A made-up QP's number differs from run to run. */
		control->qpn_ds ^= htobe32(qp->qp_num << 8);
		for (size_t i = 0; i < (size_t)be32toh(control->qpn_ds) * UNIT; i++)
			printf("%02x", wqe[i]);
	}
	putchar('\n');
}

void show_underlay_sends(const struct adapter *adapter, struct ibv_cq *cq, struct ibv_ah *ah)
{
	const unsigned int flags[] = { 0, IBV_SEND_INLINE, IBV_SEND_IP_CSUM | IBV_SEND_SIGNALED,
				       IBV_SEND_IP_CSUM | IBV_SEND_INLINE };
	struct ibv_qp *qp = create_qp(adapter, cq);

	/* The QP is made up, so the model must not hear its doorbells. */
	map_memory_at((uintptr_t)queues_of(qp).bf.reg & -(uintptr_t)getpagesize(), MAP_FIXED);
	pattern_fill(map_memory_at(PACKET_ADDRESS, MAP_FIXED_NOREPLACE), PACKET_ROOM, 1);
	for (size_t i = 0; i < ARRAY_LENGTH(packets) * ARRAY_LENGTH(flags); i++) {
		const uint32_t *lengths = packets[i / ARRAY_LENGTH(flags)];
		struct ibv_sge sges[MOST_PIECES];

		for (size_t piece = 0; piece < MOST_PIECES; piece++)
			sges[piece] = (struct ibv_sge){ PACKET_ADDRESS + piece * PIECE_ROOM,
							lengths[piece], 0x1100 + piece };
		send_and_show(qp, &(struct ibv_send_wr){
					  .sg_list = sges,
					  .num_sge = MOST_PIECES,
					  .opcode = IBV_WR_SEND,
					  .send_flags = flags[i % ARRAY_LENGTH(flags)],
					  .wr.ud = { ah, 0x123456, 0xb1b },
				  });
	}
}
