/* The memory of destroyed queues serves later ones, or goes back to the system. */
#include "harness/transfer.h"
#include "usage.h"

#include <infiniband/mlx5dv.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

static struct ibv_qp **create_qps(struct ibv_cq *cq, int count, int depth)
{
	struct ibv_qp **qps = OWN_ARRAY(struct ibv_qp *, count);

	for (int i = 0; i < count; i++)
		qps[i] = create_qp_of_depth(near.pd, cq, depth);
	return qps;
}

/* Spares every `spared`th QP, or none if that is 0. */
static void destroy_qps(struct ibv_qp **qps, int count, int spared)
{
	for (int i = 0; i < count; i++) {
		if (!qps[i] || (spared && i % spared == 0))
			continue;
		MUST(ibv_destroy_qp(qps[i]));
		qps[i] = NULL;
	}
}

static void address_space_serves_any_later_size(void)
{
	enum {
		ALL_DEPTHS = 32768
	}; /* 16 MiB */
	struct ibv_cq *cq = own_cq(&near, 1);
	long before = address_space();

	for (int depth = 64; depth <= 4096; depth *= 2)
		destroy_qps(create_qps(cq, ALL_DEPTHS / depth, depth), ALL_DEPTHS / depth, 0);
	assert_at_most(address_space() - before, 24 * MIB);
}

static void small_qps_give_their_memory_back(void)
{
	enum {
		COUNT = 4000
	};
	struct ibv_cq *cq = own_cq(&near, 1);
	long resident = resident_memory(), space = address_space();

	destroy_qps(create_qps(cq, COUNT, 16), COUNT, 0);
	assert_at_most(resident_memory() - resident, 2 * MIB);
	assert_at_most(address_space() - space, 2 * MIB);
}

static void so_do_other_queues(void)
{
	enum {
		COUNT = 200
	};
	struct {
		struct ibv_cq *cq;
		struct ibv_srq *srq;
		struct ibv_wq *wq;
	} sets[COUNT];
	long before = address_space();

	FOR_EACH(set, sets) {
		int depth = 4 << (set - sets) % 10;

		set->cq = MUST_GET(ibv_create_cq(near.context, depth, NULL, NULL, 0));
		set->srq = create_srq_of_depth(near.pd, depth);
		set->wq = create_wq_of_depth(near.pd, set->cq, depth);
	}
	FOR_EACH(set, sets) {
		MUST(ibv_destroy_wq(set->wq));
		MUST(ibv_destroy_srq(set->srq));
		MUST(ibv_destroy_cq(set->cq));
	}
	assert_at_most(address_space() - before, 2 * MIB);
}

/* Their neighbours' pages go back, and without costing the process a mapping each. */
static void survivors_hold_only_their_own_pages(void)
{
	enum {
		COUNT = 1000,
		SPARED = 8
	}; /* of 32 KiB each */
	struct ibv_cq *cq = own_cq(&near, 1);
	long resident = resident_memory(), maps = mappings();
	struct ibv_qp **qps = create_qps(cq, COUNT, 64);

	destroy_qps(qps, COUNT, SPARED);
	assert_at_most(resident_memory() - resident, 12 * MIB);
	assert_at_most(mappings() - maps, COUNT / SPARED / 4);
	destroy_qps(qps, COUNT, 0);
}

static void gaps_between_survivors_serve_other_sizes(void)
{
	enum {
		COUNT = 1000,
		SPARED = 8
	};
	struct ibv_cq *cq = own_cq(&near, 1);
	struct ibv_qp **first = create_qps(cq, COUNT, 64), **second;
	long full = address_space();

	destroy_qps(first, COUNT, SPARED);
	second = create_qps(cq, COUNT / 4, 128);
	assert_at_most(address_space() - full, 2 * MIB);
	destroy_qps(first, COUNT, 0);
	destroy_qps(second, COUNT / 4, 0);
}

static void replacing_a_qp_takes_no_new_pages(void)
{
	enum {
		WARM_UP = 4,
		ROUNDS = 40
	};
	struct ibv_cq *cq = own_cq(&near, 1);

	for (int depth = 1; depth <= 4096; depth *= 8) {
		long before = 0;

		for (int round = -WARM_UP; round < ROUNDS; round++) {
			before = round ? before : page_faults();
			MUST(ibv_destroy_qp(create_qp_of_depth(near.pd, cq, depth)));
		}
		assert_at_most(page_faults() - before, ROUNDS * depth / 128 + ROUNDS / 2);
	}
}

static void nor_does_replacing_a_group_of_qps(void)
{
	enum {
		WARM_UP = 4,
		ROUNDS = 10,
		COUNT = 32,
		DEPTH = 64
	};
	struct ibv_cq *cq = own_cq(&near, 1);
	long before = 0;

	for (int round = -WARM_UP; round < ROUNDS; round++) {
		before = round ? before : page_faults();
		destroy_qps(create_qps(cq, COUNT, DEPTH), COUNT, 0);
	}
	assert_at_most(page_faults() - before, ROUNDS * COUNT * 2);
}

static void nor_do_large_rings_of_sizes_that_take_turns(void)
{
	enum {
		WARM_UP = 30,
		ROUNDS = 30
	};
	long before = 0;

	for (int round = -WARM_UP; round < ROUNDS; round++) {
		int entries = MIB / 64 >> (round + WARM_UP) % 3;

		before = round ? before : page_faults();
		MUST(ibv_destroy_cq(
			MUST_GET(ibv_create_cq(near.context, entries - 1, NULL, NULL, 0))));
	}
	assert_at_most(page_faults() - before, ROUNDS);
}

static void a_group_beyond_the_largest_cache_goes_back_every_time(void)
{
	enum {
		DEPTH = 256,
		COUNT = 40 * MIB / (DEPTH * 512)
	};
	struct ibv_cq *cq = own_cq(&near, 1);
	long before = resident_memory();

	for (int round = 0; round < 3; round++) {
		destroy_qps(create_qps(cq, COUNT, DEPTH), COUNT, 0);
		malloc_trim(0); /* what the heap keeps is no cache of ours */
		assert_at_most(resident_memory() - before, 2 * MIB);
	}
}

static void posts_find_their_ring_writable(void)
{
	enum {
		DEPTH = 4096,
		SLOT = 512
	};
	struct link *link = LINK_OPEN(.cap = { .max_recv_wr = DEPTH, .max_recv_sge = SLOT / 16 });
	long before = page_faults();

	for (int i = 0; i < DEPTH; i++)
		post_receive(&link->to, &(struct ibv_recv_wr){ 0 });
	assert_at_most(page_faults() - before, DEPTH * SLOT / getpagesize() / 8);
}

static void resizing_again_and_again_takes_no_more(void)
{
	struct link *link = LINK_OPEN();
	long before = address_space();

	for (int round = 0; round < 60; round++) {
		MUST(ibv_resize_cq(link->to.cq, 1000 << round % 5));
		transfer(link, SHORT_SEND);
	}
	assert_at_most(address_space() - before, 10 * MIB);
}

static void cqs_that_grow_and_shrink_keep_no_addresses(void)
{
	long before = address_space();

	for (int i = 0; i < 20; i++) {
		struct ibv_cq *cq = own_cq(&near, 1);

		MUST(ibv_resize_cq(cq, 2 * MIB / 64 - 1));
		MUST(ibv_resize_cq(cq, 1));
	}
	assert_at_most(address_space() - before, 10 * MIB);
}

static void a_shrunken_cq_gives_its_pages_back(void)
{
	long before = resident_memory();

	MUST(ibv_resize_cq(own_cq(&near, 16 * MIB / 64 - 1), 1));
	assert_at_most(resident_memory() - before, MIB);
}

struct marked_qp {
	struct ibv_qp *qp;
	uint8_t *ring, mark;
	size_t size;
};

static bool is_all(const struct marked_qp *marked, uint8_t value)
{
	return marked->ring[0] == value &&
	       !memcmp(marked->ring, marked->ring + 1, marked->size - 1);
}

static void create_marked(struct marked_qp *marked, struct ibv_cq *cq, GRand *random)
{
	struct mlx5dv_qp rings = { 0 };

	marked->qp = create_qp_of_depth(near.pd, cq, 1 << g_rand_int_range(random, 0, 11));
	MUST(mlx5dv_init_obj(&(struct mlx5dv_obj){ .qp = { marked->qp, &rings } }, MLX5DV_OBJ_QP));
	marked->ring = rings.rq.buf;
	marked->size = rings.rq.wqe_cnt * rings.rq.stride + rings.sq.wqe_cnt * rings.sq.stride;
	marked->mark = g_rand_int_range(random, 1, UINT8_MAX);
	assert_true(is_all(marked, 0));
	memset(marked->ring, marked->mark, marked->size);
}

static void destroy_marked(const struct marked_qp *marked)
{
	assert_true(is_all(marked, marked->mark));
	MUST(ibv_destroy_qp(marked->qp));
}

static void rings_of_mixed_sizes_start_clear_and_keep_their_bytes(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct ibv_cq *cq = own_cq(&near, 1);
	struct marked_qp all[100];

	FOR_EACH(marked, all)
		create_marked(marked, cq, random);
	for (int round = 0; round < 1500; round++) {
		struct marked_qp *marked = &all[g_rand_int_range(random, 0, ARRAY_LENGTH(all))];

		destroy_marked(marked);
		create_marked(marked, cq, random);
	}
	FOR_EACH(marked, all)
		destroy_marked(marked);
}

/* Where the parent has a ring that is shielded from fork, a child may have memory of its own. */
static void a_child_that_closes_the_device_keeps_its_memory(void)
{
	struct ibv_cq *cq = own_cq(&near, 16 * MIB / 64 - 1);
	struct mlx5dv_cq ring = { 0 };
	pid_t child;

	MUST(mlx5dv_init_obj(&(struct mlx5dv_obj){ .cq = { cq, &ring } }, MLX5DV_OBJ_CQ));
	child = fork_child();
	if (!child) {
		volatile int *own = mmap(ring.buf, sizeof(*own), PROT_READ,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

		assert_ptr_equal(own, ring.buf);
		MUST(ibv_close_device(near.context));
		_exit(*own);
	}
	assert_int_equal(wait_for_child(child), 0);
}

#define FORK_SAFE "RDMAV_FORK_SAFE=1"
#define HEAP_DECIDES "that depends on when its heap shrinks"
#define HEAP_KEEPS_THEM "the heap keeps the pages below a block that is in use"

static const struct test tests[] = {
	TEST(address_space_serves_any_later_size),
	TEST(small_qps_give_their_memory_back),
	TEST(so_do_other_queues, .stock_differs = HEAP_KEEPS_THEM),
	TEST(survivors_hold_only_their_own_pages, .stock_differs = HEAP_KEEPS_THEM),
	TEST(gaps_between_survivors_serve_other_sizes),
	TEST(replacing_a_qp_takes_no_new_pages, .stock_differs = "at some depths it does"),
	TEST(nor_does_replacing_a_group_of_qps, .stock_differs = HEAP_DECIDES),
	TEST(nor_do_large_rings_of_sizes_that_take_turns, .stock_differs = HEAP_DECIDES),
	TEST(a_group_beyond_the_largest_cache_goes_back_every_time),
	TEST(posts_find_their_ring_writable),
	TEST(resizing_again_and_again_takes_no_more),
	TEST(cqs_that_grow_and_shrink_keep_no_addresses),
	TEST(a_shrunken_cq_gives_its_pages_back),
	TEST(rings_of_mixed_sizes_start_clear_and_keep_their_bytes),
	TEST(rings_of_mixed_sizes_start_clear_and_keep_their_bytes, .setting = FORK_SAFE),
	TEST(a_child_that_closes_the_device_keeps_its_memory, .setting = FORK_SAFE),
};
TOPIC(reuse)
