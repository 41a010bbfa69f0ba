/*
 * A completion that belongs to no queue. The test owns the CQ's ring, through an allocator, and
 * spoils a real CQE in it.
 */
#include "harness/allocator.h"
#include "harness/transfer.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>

enum {
	ENTRIES = 7,
	UNUSED_INDEX = 0xabcdef
};

struct scene {
	struct link *link;
	struct ibv_cq *cq;
	struct mlx5_cqe64 *ring;
};

static struct scene set_scene(void)
{
	struct allocator *allocator = allocator_new(&near);
	struct ibv_cq_init_attr_ex attr = {
		.cqe = ENTRIES,
		.channel = OWN(ibv_create_comp_channel(near.context)),
		.wc_flags = IBV_WC_STANDARD_FLAGS,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = allocator->domain,
	};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(OWN(ibv_create_cq_ex(near.context, &attr)));

	return (struct scene){ LINK_OPEN(.from.cq = cq), cq,
			       (void *)allocator_find(allocator, MLX5DV_RES_TYPE_CQ)->bytes };
}

/* Completes `count` writes, of which the one at `spoiled` then names no queue. */
static struct message *complete_and_spoil(const struct scene *scene, int count, int spoiled)
{
	struct message *writes = messages_new(scene->link, PLAIN_WRITE, count);
	unsigned int rounds = 0;

	messages_post(writes, count);
	while (mlx5dv_get_cqe_opcode(&scene->ring[count - 1]) == MLX5_CQE_INVALID)
		wait_for_adapter(&rounds);
	scene->ring[spoiled].srqn_uidx = htobe32(UNUSED_INDEX);
	return writes;
}

static void good_completions_around_it_are_delivered(void)
{
	struct scene scene = set_scene();
	struct message *writes = complete_and_spoil(&scene, 4, 2);
	struct ibv_wc wcs[ENTRIES];

	assert_int_equal(ibv_poll_cq(scene.cq, ENTRIES, wcs), 2);
	message_check_sent(&writes[0], &wcs[0]);
	message_check_sent(&writes[1], &wcs[1]);
	assert_true(ibv_poll_cq(scene.cq, ENTRIES, wcs) < 0);
	messages_expect(&writes[3], 1);
}

static bool poll_fails(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int error;

	if (variant_has(VIA_POLL_CQ))
		return ibv_poll_cq(cq, 1, &wc) < 0;
	error = ibv_start_poll((struct ibv_cq_ex *)cq, &(struct ibv_poll_cq_attr){ 0 });
	return error && error != ENOENT;
}

/* Its slot must be given back to the adapter, and the CQ must still wake its owner. */
static void it_is_consumed_like_any_other(void)
{
	struct scene scene = set_scene();
	struct message *writes;

	complete_and_spoil(&scene, 1, 0);
	assert_true(poll_fails(scene.cq));

	writes = messages_new(scene.link, PLAIN_WRITE, ENTRIES);
	MUST(ibv_req_notify_cq(scene.cq, false));
	assert_false(is_readable(scene.cq->channel->fd));
	messages_post(writes, ENTRIES);
	expect_cq_event(scene.cq);
	messages_expect(writes, ENTRIES);
}

#define NAMES_IT .explains = { "(user index 0xabcdef) belongs to no queue" }

static const struct test tests[] = {
	TEST(good_completions_around_it_are_delivered, .variants = EVERY_ISA, NAMES_IT,
	     .stock_differs = "it loses the good completions of the same call"),
	TEST(it_is_consumed_like_any_other, .variants = BOTH_POLLS, NAMES_IT),
};
TOPIC(foreign_cqe)
