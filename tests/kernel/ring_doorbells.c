/*
 * ring-doorbells SCENARIO: writes WQEs and doorbells by hand, on queues that libmlx5 has made. One
 * scenario keeps every rule, and each of the others breaks one. All exit with 0: it is the model
 * that has to notice.
 */
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "support/buffer.h"
#include "support/completion.h"
#include "support/connect.h"
#include "support/must.h"

enum {
	DEPTH = 16,
	SEGMENTS = 3,
	WQE_BLOCKS = 2,
	WQE_WORDS = WQE_BLOCKS * MLX5_SEND_WQE_BB / sizeof(uint64_t),
	BLOCK_WORDS = MLX5_SEND_WQE_BB / sizeof(uint64_t),
	PIECE_BYTES = 8,
	ARM_SEQUENCE_SHIFT = 28,
	RECORD_ARM = 1,
};

/* An RDMA write that reaches into a second block. */
union wqe {
	struct {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_raddr_seg remote;
		struct mlx5_wqe_data_seg data[SEGMENTS];
	} write;
	uint64_t words[WQE_WORDS];
	uint32_t half_words[2 * WQE_WORDS];
};

static struct buffer *memory;
static uint32_t qp_number;
static struct mlx5dv_qp qp;
static struct mlx5dv_cq cq;
static unsigned int built; /* WQEs */

static void open_queues(void)
{
	static struct adapter adapter;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .cap = { .max_send_wr = DEPTH, .max_send_sge = SEGMENTS }
	};
	struct mlx5dv_obj objects = { .qp.out = &qp, .cq.out = &cq };
	struct ibv_qp_attr connection;

	adapter_open(&adapter, &(struct adapter_choice){ "mlx5_0", PROVIDER_STOCK, .port = 1 });
	memory = buffer_create(adapter.pd, (size_t)2 * SEGMENTS * PIECE_BYTES,
			       IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	objects.cq.in = attr.send_cq = attr.recv_cq =
		cq_create(adapter.context, POLL_CQ, DEPTH, NULL);
	objects.qp.in = MUST_GET(ibv_create_qp(adapter.pd, &attr));
	qp_number = objects.qp.in->qp_num;
	connection = connection_attr(&adapter, &adapter, qp_number);
	qp_advance(objects.qp.in, &connection, IBV_QPS_RTS);

	MUST(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ));
	if (!qp.bf.size)
		errx(EXIT_FAILURE, "the kernel found no write combining, so there is no BlueFlame");
}

static union wqe *build(void)
{
	union wqe *wqe = (union wqe *)qp.sq.buf + built;

	mlx5dv_set_ctrl_seg(&wqe->write.control, built++ * WQE_BLOCKS, MLX5_OPCODE_RDMA_WRITE, 0,
			    qp_number, MLX5_WQE_CTRL_CQ_UPDATE,
			    sizeof(wqe->write) / sizeof(wqe->write.control), 0, 0);
	wqe->write.remote = (struct mlx5_wqe_raddr_seg){
		.raddr = htobe64(buffer_address(memory, (size_t)SEGMENTS * PIECE_BYTES)),
		.rkey = htobe32(memory->mr->rkey),
	};
	for (size_t i = 0; i < SEGMENTS; i++)
		mlx5dv_set_data_seg(&wqe->write.data[i], PIECE_BYTES, memory->mr->lkey,
				    buffer_address(memory, i * PIECE_BYTES));
	return wqe;
}

static void write_record(void)
{
	__sync_synchronize();
	qp.dbrec[MLX5_SND_DBR] = htobe32(built * WQE_BLOCKS);
	__sync_synchronize();
}

static union wqe *post(void)
{
	union wqe *wqe = build();

	write_record();
	return wqe;
}

static volatile void *half(size_t number)
{
	return (char *)qp.bf.reg + number * qp.bf.size;
}

static void store_words(size_t half_number, const union wqe *wqe, size_t first, size_t count)
{
	volatile uint64_t *words = half(half_number);

	for (size_t i = first; i < first + count; i++)
		words[i] = wqe->words[i];
}

static void store_half_word(size_t half_number, const union wqe *wqe, size_t index)
{
	((volatile uint32_t *)half(half_number))[index] = wqe->half_words[index];
}

static void ring(size_t half_number, const union wqe *wqe)
{
	store_words(half_number, wqe, 0, 1);
}

static void copy(size_t half_number, const union wqe *wqe)
{
	store_words(half_number, wqe, 0, WQE_WORDS);
}

static uint32_t arm_request(uint32_t sequence)
{
	return sequence << ARM_SEQUENCE_SHIFT | built;
}

static void ring_arm(uint32_t request)
{
	volatile __be64 *doorbell = (__be64 *)((char *)cq.cq_uar + MLX5_CQ_DOORBELL);

	*doorbell = htobe64((uint64_t)request << 32 | cq.cqn);
}

static void arm(uint32_t sequence)
{
	cq.dbrec[RECORD_ARM] = htobe32(arm_request(sequence));
	__sync_synchronize();
	ring_arm(arm_request(sequence));
}

static void await_completions(void)
{
	unsigned int rounds = 0;

	for (unsigned int i = 0; i < built; i++) {
		struct mlx5_cqe64 *cqe = (struct mlx5_cqe64 *)cq.buf + i;

		while (mlx5dv_get_cqe_opcode(cqe) == MLX5_CQE_INVALID)
			wait_for_adapter(&rounds);
		if (mlx5dv_get_cqe_opcode(cqe) != MLX5_CQE_REQ)
			errx(EXIT_FAILURE, "write %u failed", i);
	}
}

static void correct(void)
{
	const union wqe *wqe;

	arm(0);
	ring(0, post());
	copy(1, post());
	copy(0, post());
	build();
	wqe = post();
	store_half_word(1, wqe, 0);
	store_half_word(1, wqe, 1);
	await_completions();
	arm(1);
}

static void doorbell_before_record(void)
{
	ring(0, build());
	write_record();
}

static void doorbell_for_an_earlier_wqe(void)
{
	const union wqe *first = build();

	post();
	ring(0, first);
}

static void doorbell_for_an_abandoned_wqe(void)
{
	post();
	ring(0, build());
}

static void doorbell_unlike_the_wqe(void)
{
	union wqe *wqe = post(), other = *wqe;

	other.write.control.opmod_idx_opcode = htobe32(MLX5_OPCODE_SEND);
	ring(0, &other);
}

static void doorbell_in_bytes(void)
{
	const uint8_t *bytes = (const uint8_t *)post();

	*(volatile uint8_t *)half(0) = bytes[0];
}

static void doorbell_high_half_first(void)
{
	store_half_word(0, post(), 1);
}

static void doorbell_inside_a_split_one(void)
{
	const union wqe *wqe = post();

	store_half_word(0, wqe, 0);
	ring(1, wqe);
}

static void doorbell_on_another_register(void)
{
	/* The registers come in pairs, so this flips to the other of the pair. */
	size_t register_bytes = (size_t)2 * qp.bf.size;
	char *own = qp.bf.reg;

	ring(0, post());
	qp.bf.reg = (uintptr_t)own & register_bytes ? own - register_bytes : own + register_bytes;
	ring(1, post());
}

static void copy_out_of_order(void)
{
	const union wqe *wqe = post();

	ring(0, wqe);
	store_words(0, wqe, BLOCK_WORDS, BLOCK_WORDS);
	store_words(0, wqe, 1, BLOCK_WORDS - 1);
}

static void copy_without_padding(void)
{
	const union wqe *wqe = post();

	store_words(0, wqe, 0, sizeof(wqe->write) / sizeof(uint64_t));
	copy(1, post());
}

static void copy_too_long(void)
{
	store_words(0, post(), 0, WQE_WORDS);
	((volatile uint64_t *)half(0))[WQE_WORDS] = 0;
}

static void copy_unlike_the_ring(void)
{
	union wqe other = *post();

	other.write.data[SEGMENTS - 1].addr = 0;
	copy(0, &other);
}

static void copy_to_the_same_half(void)
{
	copy(0, post());
	copy(0, post());
}

static void arm_before_record(void)
{
	ring(0, post());
	await_completions();
	ring_arm(arm_request(0));
}

static void arm_out_of_sequence(void)
{
	arm(1);
}

#define SCENARIO(name)      \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*play)(void);
} scenarios[] = {
	SCENARIO(correct),
	SCENARIO(doorbell_before_record),
	SCENARIO(doorbell_for_an_earlier_wqe),
	SCENARIO(doorbell_for_an_abandoned_wqe),
	SCENARIO(doorbell_unlike_the_wqe),
	SCENARIO(doorbell_in_bytes),
	SCENARIO(doorbell_high_half_first),
	SCENARIO(doorbell_inside_a_split_one),
	SCENARIO(doorbell_on_another_register),
	SCENARIO(copy_out_of_order),
	SCENARIO(copy_without_padding),
	SCENARIO(copy_too_long),
	SCENARIO(copy_unlike_the_ring),
	SCENARIO(copy_to_the_same_half),
	SCENARIO(arm_before_record),
	SCENARIO(arm_out_of_sequence),
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < ARRAY_LENGTH(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			open_queues();
			scenarios[i].play();
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "the one argument must name a scenario");
}
