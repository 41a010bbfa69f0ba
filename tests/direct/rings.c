/* mlx5dv_init_obj: a caller who writes WQEs and reads CQEs by itself, as UCX and DPDK do. */
#include "direct.h"

#include <malloc.h>

enum {
	LENGTH = 200
};

static bool is_zero(const void *bytes, size_t size)
{
	return !*(const uint8_t *)bytes && !memcmp(bytes, (const uint8_t *)bytes + 1, size - 1);
}

static void write_data_segment(void *at, const struct end *end)
{
	mlx5dv_set_data_seg(at, LENGTH, end->buffer->mr->lkey, buffer_address(end->buffer, 0));
}

static void send_by_hand(const struct end *end, const struct mlx5dv_qp *rings, uint16_t index)
{
	struct mlx5_wqe_ctrl_seg *control =
		(void *)((uint8_t *)rings->sq.buf + index % rings->sq.wqe_cnt * rings->sq.stride);
	volatile uint64_t *doorbell =
		(void *)((uint8_t *)rings->bf.reg + index % 2 * rings->bf.size);
	uint64_t first_words;

	pattern_fill(end->buffer->bytes, LENGTH, index);
	mlx5dv_set_ctrl_seg(control, index, MLX5_OPCODE_SEND, 0, end->qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, 2, 0, 0);
	write_data_segment(control + 1, end);
	publish(&rings->dbrec[MLX5_SND_DBR], index + 1);
	memcpy(&first_words, control, sizeof(first_words));
	*doorbell = first_words;
	atomic_thread_fence(memory_order_seq_cst);
}

static void expect_cqe(const struct mlx5dv_cq *ring, uint32_t position, uint8_t kind)
{
	struct mlx5_cqe64 *cqe = await_cqe(ring, position);

	assert_int_equal(mlx5dv_get_cqe_opcode(cqe), kind);
	publish(ring->dbrec, position + 1);
}

static void runs_a_qp_by_hand(void)
{
	struct link *link =
		LINK_OPEN(.cap = { .max_send_wr = 2, .max_recv_wr = 4, .max_recv_sge = 1 });
	struct mlx5dv_qp sender = rings_of_qp(link->from.qp), receiver = rings_of_qp(link->to.qp);
	struct mlx5dv_cq sent = ring_of_cq(link->from.cq), arrived = ring_of_cq(link->to.cq);

	assert_int_equal(sent.cqe_cnt, link->from.cq->cqe + 1);
	assert_int_equal(receiver.rq.wqe_cnt, link->to.cap.max_recv_wr);
	for (uint32_t i = 0; i < 2 * sent.cqe_cnt + sender.sq.wqe_cnt; i++) {
		write_data_segment((uint8_t *)receiver.rq.buf +
					   i % receiver.rq.wqe_cnt * receiver.rq.stride,
				   &link->to);
		publish(&receiver.dbrec[MLX5_RCV_DBR], i + 1);
		send_by_hand(&link->from, &sender, i);
		expect_cqe(&sent, i, MLX5_CQE_REQ);
		expect_cqe(&arrived, i, MLX5_CQE_RESP_SEND);
		assert_int_equal(pattern_span(link->to.buffer->bytes, LENGTH, i), LENGTH);
	}
}

/* The heap is filled with what would pass for our own notes on a send. */
static void polls_what_was_written_by_hand(void)
{
	struct link *link;
	struct mlx5dv_qp rings;
	struct ibv_sge room;
	struct ibv_wc wc;

	mallopt(M_PERTURB, (uint8_t)~MLX5_OPCODE_SEND);
	link = LINK_OPEN();
	mallopt(M_PERTURB, 0);
	rings = rings_of_qp(link->from.qp);
	room = (struct ibv_sge){ buffer_address(link->to.buffer, 0), LENGTH,
				 link->to.buffer->mr->lkey };
	for (uint16_t i = 0; i < 4; i++) {
		post_receive(&link->to, &(struct ibv_recv_wr){ .sg_list = &room, .num_sge = 1 });
		send_by_hand(&link->from, &rings, i);
		wc = next_completion(link->from.cq);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.opcode, IBV_WC_SEND);
	}
}

static struct mlx5dv_srq ring_of_srq(struct ibv_srq *srq)
{
	struct mlx5dv_srq ring = { .comp_mask = MLX5DV_SRQ_MASK_SRQN | 1 << 20 };

	MUST(mlx5dv_init_obj(&(struct mlx5dv_obj){ .srq = { srq, &ring } }, MLX5DV_OBJ_SRQ));
	assert_int_equal(ring.comp_mask, MLX5DV_SRQ_MASK_SRQN);
	return ring;
}

static struct mlx5_wqe_srq_next_seg *slot_of(const struct mlx5dv_srq *ring, uint32_t slot)
{
	return (void *)((uint8_t *)ring->buf + (size_t)slot * ring->stride);
}

static void expect_every_slot_linked(const struct link *link)
{
	struct mlx5dv_srq ring = ring_of_srq(link->to.srq);
	uint32_t links = 0;

	for (uint32_t slot = ring.head; slot != ring.tail; links++) {
		assert_true(links < link->to.cap.max_recv_wr);
		slot = be16toh(slot_of(&ring, slot)->next_wqe_index);
	}
	assert_int_equal(links, link->to.cap.max_recv_wr);
}

static void fills_an_srq_by_hand(void)
{
	struct link *link = LINK_OPEN(.cap.max_recv_sge = 1);
	struct mlx5dv_srq ring = ring_of_srq(link->to.srq);
	struct mlx5dv_qp sender = rings_of_qp(link->from.qp);
	struct mlx5dv_cq arrived = ring_of_cq(link->to.cq);

	assert_int_equal(ring.head, 0);
	expect_every_slot_linked(link);
	write_data_segment(slot_of(&ring, 0) + 1, &link->to);
	publish(ring.dbrec, 1);
	send_by_hand(&link->from, &sender, 0);
	expect_cqe(&arrived, 0, MLX5_CQE_RESP_SEND);
	assert_int_equal(pattern_span(link->to.buffer->bytes, LENGTH, 0), LENGTH);
}

static void hands_over_a_used_srq(void)
{
	struct link *link = LINK_OPEN(.cap.max_recv_wr = 7);

	transfer_many(link, PLAIN_SEND, 21, 3);
	expect_every_slot_linked(link);
}

/* Such a caller never writes the reserved fields. */
static void clears_rings_that_are_used_again(void)
{
	struct ibv_cq *cq = own_cq(&near, 1);

	for (uint32_t round = 0; round < 8; round++) {
		struct ibv_qp_init_attr_ex attr = qp_attr_on(&near, cq);
		struct ibv_qp *qp;
		struct mlx5dv_qp rings;

		attr.cap.max_send_wr = round % 2 ? 64 : 1;
		qp = OWN(ibv_create_qp_ex(near.context, &attr));
		rings = rings_of_qp(qp);
		assert_true(is_zero(rings.sq.buf, (size_t)rings.sq.wqe_cnt * rings.sq.stride));
		assert_true(is_zero(rings.rq.buf, (size_t)rings.rq.wqe_cnt * rings.rq.stride));
		memset(rings.sq.buf, BLANK, (size_t)rings.sq.wqe_cnt * rings.sq.stride);
		memset(rings.rq.buf, BLANK, (size_t)rings.rq.wqe_cnt * rings.rq.stride);
		release(qp);
	}
}

static void leaves_the_callers_cq_alone(void)
{
	struct link *link = LINK_OPEN();
	struct mlx5dv_cq ring = ring_of_cq(link->from.cq);
	struct mlx5_cqe64 before;

	messages_post(message_new(link, PLAIN_SEND), 1);
	before = *await_cqe(&ring, 0);
	release(link->from.qp);
	assert_memory_equal(cqe_at(&ring, 0), &before, sizeof(before));
	assert_int_equal(ring.dbrec[0], 0);
}

static void arms_a_cq_by_hand(void)
{
	struct ibv_comp_channel *channel = OWN(ibv_create_comp_channel(near.context));
	struct ibv_cq_init_attr_ex attr = { .cqe = 4, .channel = channel, .cq_context = &attr };
	struct ibv_cq *cq = ibv_cq_ex_to_cq(OWN(mlx5dv_create_cq(near.context, &attr, NULL)));
	struct mlx5dv_cq ring = ring_of_cq(cq);
	struct ibv_cq *woken;
	void *context;

	publish(&ring.dbrec[1], MLX5_CQ_DB_REQ_NOT);
	*(volatile __be64 *)((uint8_t *)ring.cq_uar + MLX5_CQ_DOORBELL) = htobe64(ring.cqn);
	transfer(LINK_OPEN(.from.cq = cq), PLAIN_SEND);
	MUST(ibv_get_cq_event(channel, &woken, &context));
	ibv_ack_cq_events(woken, 1);
	assert_ptr_equal(woken, cq);
	assert_ptr_equal(context, &attr);
	assert_int_equal(ibv_destroy_comp_channel(channel), EBUSY);
}

static void keeps_the_first_versions_indirection(void)
{
	int (*first)(struct mlx5dv_obj *, uint64_t) =
		MUST_GET(dlvsym(RTLD_DEFAULT, "mlx5dv_init_obj", "MLX5_1.0"));
	struct ibv_cq *cq = own_cq(&near, 1);
	struct mlx5dv_cq old = { 0 };

	MUST(first(&(struct mlx5dv_obj){ .cq = { cq, &old } }, MLX5DV_OBJ_CQ));
	assert_ptr_equal(*(void **)old.cq_uar, ring_of_cq(cq).cq_uar);
}

static void shows_addresses_and_domains(void)
{
	struct ibv_ah_attr route = adapter_route(&near, &far);
	struct mlx5dv_pd first = { 0 }, second = { 0 };
	struct mlx5dv_ah address = { 0 };
	struct mlx5dv_obj obj = { .ah = { OWN(ibv_create_ah(near.pd, &route)), &address },
				  .pd = { near.pd, &first } };

	MUST(mlx5dv_init_obj(&obj, MLX5DV_OBJ_AH | MLX5DV_OBJ_PD));
	if (route.is_global)
		assert_memory_equal(address.av->rgid, far.gid.raw, sizeof(far.gid));
	else
		assert_int_equal(be16toh(address.av->rlid), route.dlid);
	obj.pd.in = OWN(ibv_alloc_pd(near.context));
	obj.pd.out = &second;
	MUST(mlx5dv_init_obj(&obj, MLX5DV_OBJ_PD));
	assert_int_not_equal(first.pdn, second.pdn);
}

static void shows_device_memory(void)
{
	const uint32_t word = 0x01020304;
	struct mlx5dv_dm shown = { 0 };
	struct ibv_dm *dm;

	require(near.device_attr.max_dm_size, "device memory");
	dm = OWN(mlx5dv_alloc_dm(near.context, &(struct ibv_alloc_dm_attr){ .length = 64 },
				 &(struct mlx5dv_alloc_dm_attr){ .type = MLX5DV_DM_TYPE_MEMIC }));
	MUST(ibv_memcpy_to_dm(dm, sizeof(word), &word, sizeof(word)));
	MUST(mlx5dv_init_obj(&(struct mlx5dv_obj){ .dm = { dm, &shown } }, MLX5DV_OBJ_DM));
	assert_int_equal(shown.length, 64);
	assert_int_equal(((volatile uint32_t *)shown.buf)[1], word);
}

static const struct test tests[] = {
	TEST(runs_a_qp_by_hand, .variants = BOTH_CQE_SIZES | BOTH_DOORBELLS),
	TEST(polls_what_was_written_by_hand),
	TEST(fills_an_srq_by_hand, .variants = RC_SRQ),
	TEST(hands_over_a_used_srq, .variants = RC_SRQ),
	TEST(clears_rings_that_are_used_again),
	TEST(leaves_the_callers_cq_alone),
	TEST(arms_a_cq_by_hand),
	TEST(keeps_the_first_versions_indirection),
	TEST(shows_addresses_and_domains),
	TEST(shows_device_memory),
};
TOPIC(rings)
