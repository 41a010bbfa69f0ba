/* The builders for copies and raw WQEs. */
#include "direct.h"

enum {
	LENGTH = 1000,
	TARGET = 4099,
};

static struct link *copying_link(uint32_t depth)
{
	require(query_direct(&near, MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH).max_wr_memcpy_length,
		"DMA memcpy");
	return link_with_operations(MLX5DV_QP_EX_WITH_MEMCPY, depth);
}

static int try_copy(struct end *end, const struct buffer *buffer, uint64_t wr_id, size_t length)
{
	uint32_t key = buffer->mr->lkey;

	mlx5dv_wr_memcpy(start_batch(end, wr_id), key, buffer_address(buffer, TARGET), key,
			 buffer_address(buffer, 0), length);
	return complete_batch(end);
}

static struct buffer *own_buffer(unsigned int access)
{
	return OWN(buffer_create(near.pd, 2 * TARGET, access));
}

static void copy_once(struct link *link, const void *argument)
{
	static uint32_t seed;
	struct buffer *buffer = (struct buffer *)argument;

	buffer_blank(buffer);
	pattern_fill(buffer->bytes, LENGTH + 1, ++seed);
	MUST(try_copy(&link->from, buffer, seed, LENGTH));
	expect_done(&link->from, seed, MLX5DV_WC_MEMCPY);
	assert_int_equal(pattern_span(buffer->bytes + TARGET, LENGTH, seed), LENGTH);
	assert_int_equal(buffer->bytes[TARGET + LENGTH], BLANK);
}

static void copies_memory(void)
{
	at_each_ring_block(copying_link(SMALL_DEPTH), copy_once,
			   own_buffer(IBV_ACCESS_LOCAL_WRITE));
}

static void fails_a_copy_to_unwritable_memory(void)
{
	struct link *link = copying_link(4);

	MUST(try_copy(&link->from, own_buffer(0), 1, LENGTH));
	expect_completion(link->from.cq, 1, IBV_WC_LOC_PROT_ERR);
}

static void refuses_a_copy_of_a_bad_length(void)
{
	struct link *link = copying_link(4);
	struct buffer *buffer = own_buffer(IBV_ACCESS_LOCAL_WRITE);
	size_t most =
		query_direct(&near, MLX5DV_CONTEXT_MASK_WR_MEMCPY_LENGTH).max_wr_memcpy_length;

	assert_int_equal(try_copy(&link->from, buffer, 1, 0), EINVAL);
	assert_int_equal(try_copy(&link->from, buffer, 1, most + 1), EINVAL);
	copy_once(link, buffer);
}

struct raw_send {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_data_seg data[4];
};

static struct raw_send raw_send_of(const struct message *message)
{
	struct raw_send wqe = { 0 };

	/* The index is the provider's to fill in. */
	mlx5dv_set_ctrl_seg(&wqe.control, UINT16_MAX, MLX5_OPCODE_SEND, 0,
			    message->link->from.qp->qp_num,
			    message->shape.unsignalled ? 0 : MLX5_WQE_CTRL_CQ_UPDATE,
			    1 + message->wr.num_sge, 0, 0);
	for (int i = 0; i < message->wr.num_sge; i++) {
		const struct ibv_sge *sge = &message->wr.sg_list[i];

		mlx5dv_set_data_seg(&wqe.data[i], sge->length, sge->lkey, sge->addr);
	}
	return wqe;
}

static int try_raw(const struct message *message)
{
	struct raw_send wqe = raw_send_of(message);

	mlx5dv_wr_raw_wqe(start_batch(&message->link->from, message->wr.wr_id), &wqe);
	return complete_batch(&message->link->from);
}

/* It takes two blocks, and so can run over the end of the ring. */
static void send_raw(struct link *link, const void *argument)
{
	struct message *message =
		message_new(link, SHAPE(SEND, .length = PLAIN_LENGTH, .pieces = 4));

	(void)argument;
	messages_post_receives(message, 1);
	MUST(try_raw(message));
	expect_done(&link->from, message->wr.wr_id, MLX5DV_WC_RAW_WQE);
	messages_expect_arrived(message, 1);
}

/* The plain sends in between come to reuse the raw ones' blocks, and must complete as sends. */
static void posts_raw_wqes(void)
{
	at_each_ring_block(link_with_operations(MLX5DV_QP_EX_WITH_RAW_WQE, SMALL_DEPTH), send_raw,
			   NULL);
}

static void keeps_a_full_queue_intact(void)
{
	struct link *link = link_with_operations(MLX5DV_QP_EX_WITH_RAW_WQE, SMALL_DEPTH);
	int depth = (int)link->from.cap.max_send_wr;
	struct message *messages = messages_new(link, PLAIN_SEND, depth + 1);

	messages_post_sends(messages, depth);
	assert_int_equal(try_raw(&messages[depth]), ENOMEM);
	messages_post_receives(messages, depth);
	messages_expect(messages, depth);
	send_raw(link, NULL);
}

static void refuses_what_was_not_named(void)
{
	struct link *link = link_with_operations(0, 4);
	struct message *message = message_new(link, PLAIN_SEND);

	assert_int_equal(try_raw(message), EINVAL);
	assert_int_equal(try_copy(&link->from, link->from.buffer, 1, LENGTH), EINVAL);
	messages_deliver(message, 1);
}

static void refuses_an_empty_raw_wqe(void)
{
	struct link *link = link_with_operations(MLX5DV_QP_EX_WITH_RAW_WQE, 4);

	mlx5dv_wr_raw_wqe(start_batch(&link->from, 1), &(struct raw_send){ 0 });
	assert_int_equal(complete_batch(&link->from), EINVAL);
	send_raw(link, NULL);
}

static void refuses_operations_that_a_type_lacks(void)
{
	static const uint64_t operations[] = { MLX5DV_QP_EX_WITH_MEMCPY, MLX5DV_QP_EX_WITH_MR_LIST,
					       1 << 20 };
	struct ibv_qp_init_attr_ex attr = builder_attr(&LINK_CREATE()->from, IBV_QPT_UC);

	FOR_EACH(operation, operations) {
		struct mlx5dv_qp_init_attr direct = {
			.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS,
			.send_ops_flags = *operation
		};

		assert_refused(mlx5dv_create_qp(near.context, &attr, &direct), EOPNOTSUPP);
	}
}

static const struct test tests[] = {
	TEST(copies_memory, .variants = BOTH_POLLS | BOTH_DOORBELLS),
	TEST(fails_a_copy_to_unwritable_memory, .explains = { "MEMCPY with wr_id 1 failed" }),
	TEST(refuses_a_copy_of_a_bad_length, .explains = { "a copy's length is 0" }),
	TEST(posts_raw_wqes, .variants = BOTH_POSTS | BOTH_POLLS | BOTH_DOORBELLS),
	TEST(keeps_a_full_queue_intact,
	     .stock_differs = "it writes over the last WQE after ENOMEM"),
	TEST(refuses_what_was_not_named,
	     .explains = { "without MLX5DV_QP_EX_WITH_RAW_WQE",
			   "without MLX5DV_QP_EX_WITH_MEMCPY" },
	     .stock_differs = "it calls a null pointer"),
	TEST(refuses_an_empty_raw_wqe, .explains = { "its size (ds) is not from 1" },
	     .stock_differs = "it posts it"),
	TEST(refuses_operations_that_a_type_lacks),
};
TOPIC(builders)
