/*
 * The shapes that the benchmark measures. One that sends or polls becomes two rows: one through
 * ibv_post_send and ibv_poll_cq, the other through ibv_wr_* and the extended CQ.
 */
#include "table.h"

#define TIME(what) .workload = (what)
#define SEND .opcode = IBV_WR_SEND
#define UC .qp_type = IBV_QPT_UC
#define UD .qp_type = IBV_QPT_UD
#define XRC .qp_type = IBV_QPT_XRC_SEND, .srq = true
#define RAW .qp_type = IBV_QPT_RAW_PACKET
#define INLINE_BYTES(count) .inline_data = true, .bytes = (count)
#define HANDED(times, qps) .threads = 2, .uses = (times), .queues = (qps)
#define SHORT .in_short_set = true

/* What a 1024-byte WQE leaves on an RC QP that may post every opcode. */
enum {
	INLINE_LIMIT = 828
};

const struct row row_table[] = {
	/* Opcodes */
	{ TIME(POST_SENDS), SHORT },
	{ TIME(POST_SENDS), .opcode = IBV_WR_RDMA_WRITE_WITH_IMM },
	{ TIME(POST_SENDS), SEND },
	{ TIME(POST_SENDS), .opcode = IBV_WR_SEND_WITH_IMM },
	{ TIME(POST_SENDS), .opcode = IBV_WR_RDMA_READ },
	{ TIME(POST_SENDS), .opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .bytes = 8 },
	{ TIME(POST_SENDS), .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .bytes = 8 },
	{ TIME(POST_SENDS), .mix = BIND_AND_INVALIDATE },
	{ TIME(POST_SENDS), .mix = BIND_AND_SEND },
	{ TIME(POST_SENDS), .mix = SHUFFLED },

	/* Transports */
	{ TIME(POST_SENDS), UC },
	{ TIME(POST_SENDS), UC, SEND },
	{ TIME(POST_SENDS), UD, SEND },
	{ TIME(POST_SENDS), UD, SEND, INLINE_BYTES(32) },
	{ TIME(POST_SENDS), UD, SEND, .batch = 16, .signal_every = 16 },
	{ TIME(POST_SENDS), XRC },
	{ TIME(POST_SENDS), XRC, SEND },
	{ TIME(POST_SENDS), RAW, SEND },
	{ TIME(POST_SENDS), RAW, SEND, .batch = 16, .signal_every = 16 },
	{ TIME(POST_SENDS), RAW, .opcode = IBV_WR_TSO, .bytes = 2048 },

	/* Gather lists and inline data */
	{ TIME(POST_SENDS), .no_data = true },
	{ TIME(POST_SENDS), .sges = 2 },
	{ TIME(POST_SENDS), .sges = 4 },
	{ TIME(POST_SENDS), .sges = 16 },
	{ TIME(POST_SENDS), INLINE_BYTES(1) },
	{ TIME(POST_SENDS), INLINE_BYTES(8) },
	{ TIME(POST_SENDS), SEND, INLINE_BYTES(32), SHORT },
	{ TIME(POST_SENDS), INLINE_BYTES(64) },
	{ TIME(POST_SENDS), INLINE_BYTES(220) },
	{ TIME(POST_SENDS), INLINE_BYTES(INLINE_LIMIT) },
	{ TIME(POST_SENDS), SEND, INLINE_BYTES(24), .sges = 3 },

	/* Chains and signalling */
	{ TIME(POST_SENDS), .signal_every = 32 },
	{ TIME(POST_SENDS), .batch = 4 },
	{ TIME(POST_SENDS), .batch = 8, .sges = 3 },
	{ TIME(POST_SENDS), .batch = 8, .mix = SHUFFLED },
	{ TIME(POST_SENDS), .batch = 32, .signal_every = 32, SHORT },
	{ TIME(POST_SENDS), SEND, INLINE_BYTES(32), .batch = 16, .signal_every = 16 },

	/* Requests filled in for each post */
	{ TIME(POST_SENDS), .fresh = true },
	{ TIME(POST_SENDS), SEND, INLINE_BYTES(32), .fresh = true },

	{ TIME(POST_TO_FULL) },

	/* Many QPs */
	{ TIME(POST_SENDS), .queues = 128 },
	{ TIME(POST_SENDS), .queues = 10000 },
	{ TIME(POST_SENDS), .queues = 1000, .cold = true },

	{ TIME(POST_RECEIVES), SEND, SHORT },
	{ TIME(POST_RECEIVES), SEND, .fresh = true },
	{ TIME(POST_RECEIVES), SEND, .sges = 4 },
	{ TIME(POST_RECEIVES), SEND, .batch = 32 },
	{ TIME(POST_RECEIVES), SEND, .queues = 128 },
	{ TIME(POST_RECEIVES), SEND, .queues = 1000, .cold = true },
	{ TIME(POST_RECEIVES), SEND, .srq = true },
	{ TIME(POST_RECEIVES), SEND, .srq = true, .sges = 3 },
	{ TIME(POST_RECEIVES), SEND, .srq = true, .batch = 32 },
	{ TIME(POST_RECEIVES), SEND, .srq = true, .queues = 2, .out_of_order = true },

	{ TIME(ARM_CQ) },
	{ TIME(POLL_EMPTY), SHORT },
	{ TIME(POLL_SENDS), SHORT },
	{ TIME(POLL_SENDS), .batch = 16, SHORT },
	{ TIME(POLL_SENDS), .opcode = IBV_WR_RDMA_READ, .bytes = 16, .signal_all = true,
	  .batch = 16 },
	{ TIME(POLL_SENDS), .batch = 16, .queues = 128 },
	{ TIME(POLL_SENDS), .batch = 16, .queues = 10000 },
	{ TIME(POLL_SENDS), .batch = 16, .queues = 1000, .cold = true },
	{ TIME(POLL_RECEIVES), SEND },
	{ TIME(POLL_RECEIVES), SEND, .batch = 16 },
	{ TIME(POLL_RECEIVES), SEND, .bytes = 16,
	  .batch = 16 }, /* short enough to arrive in the CQE */
	{ TIME(POLL_RECEIVES), SEND, .bytes = 16, .sges = 2, .batch = 16 },
	{ TIME(POLL_RECEIVES), SEND, UD, .batch = 16 },
	{ TIME(POLL_RECEIVES), SEND, .srq = true },
	{ TIME(POLL_RECEIVES), SEND, .srq = true, .batch = 16, .queues = 128 },
	{ TIME(POLL_FLUSHED), SEND, .batch = 16 },
	{ TIME(POLL_MIXED), .mix = SHUFFLED, .batch = 16 },
	{ TIME(POLL_MIXED), .mix = BIND_AND_SEND, .batch = 16 },

	{ TIME(SERVE_RPCS), .mix = SHUFFLED, .batch = 16, SHORT },
	{ TIME(SERVE_RPCS), .mix = SHUFFLED, .batch = 16, .queues = 128 },

	{ TIME(POST_SENDS), .new_queues = true },
	{ TIME(POST_SENDS), .queues = 10000, .locking = PLAIN_LOCKS },
	{ TIME(POST_RECEIVES), SEND, .queues = 1000, .cold = true, .locking = PLAIN_LOCKS },
	{ TIME(POST_RECEIVES), SEND, .new_queues = true },
	{ TIME(POLL_SENDS), .new_queues = true },
	{ TIME(POST_SENDS), .locking = PLAIN_LOCKS },
	{ TIME(POST_RECEIVES), SEND, .locking = PLAIN_LOCKS },
	{ TIME(POLL_SENDS), .locking = PLAIN_LOCKS },
	{ TIME(SERVE_RPCS), .mix = SHUFFLED, .batch = 16, .locking = PLAIN_LOCKS },

	{ TIME(POST_SENDS), .locking = SINGLE_THREADED },
	{ TIME(POST_SENDS), SEND, INLINE_BYTES(32), .locking = SINGLE_THREADED },
	{ TIME(POST_RECEIVES), SEND, .locking = SINGLE_THREADED },
	{ TIME(POLL_EMPTY), .locking = SINGLE_THREADED },
	{ TIME(POLL_SENDS), .locking = SINGLE_THREADED },
	{ TIME(POLL_SENDS), .batch = 16, .locking = SINGLE_THREADED },
	{ TIME(POST_SENDS), .locking = THREAD_DOMAIN },
	{ TIME(SERVE_RPCS), .mix = SHUFFLED, .batch = 16, .locking = THREAD_DOMAIN },

	{ TIME(POST_SENDS), .threads = 2 },
	{ TIME(POST_SENDS), .threads = 16 },
	{ TIME(POLL_SENDS), .threads = 2 },
	{ TIME(POST_BESIDE_POLL), .threads = 2, .shared = true },
	{ TIME(POST_SENDS), .threads = 2, .shared = true },
	{ TIME(POST_SENDS), .threads = 4, .shared = true },
	{ TIME(POST_SENDS), .threads = 16, .shared = true },
	{ TIME(POST_RECEIVES), SEND, .srq = true, .threads = 16, .shared = true },
	{ TIME(POLL_SENDS), .threads = 2, .shared = true },
	{ TIME(POLL_SENDS), .threads = 16, .shared = true },
	{ TIME(POLL_EMPTY), .threads = 2, .shared = true },
	{ TIME(POLL_EMPTY), .threads = 16, .shared = true },

	{ TIME(HAND_OVER_SENDS), HANDED(1, 256) },
	{ TIME(HAND_OVER_SENDS), HANDED(1, 256), .busy = true },
	{ TIME(HAND_OVER_SENDS), HANDED(1000, 32) },
	{ TIME(HAND_OVER_SENDS), HANDED(1000, 32), .busy = true },
	{ TIME(HAND_OVER_SENDS), HANDED(1000000, 8) },
	{ TIME(HAND_OVER_SENDS), HANDED(1000000, 8), .busy = true },
	{ TIME(HAND_OVER_RECEIVES), SEND, HANDED(1, 256) },
	{ TIME(HAND_OVER_RECEIVES), SEND, HANDED(1, 256), .busy = true },
	{ TIME(HAND_OVER_RECEIVES), SEND, HANDED(1000, 32) },
	{ TIME(HAND_OVER_RECEIVES), SEND, HANDED(1000, 32), .busy = true },
	{ TIME(HAND_OVER_RECEIVES), SEND, HANDED(1000000, 8) },
	{ TIME(HAND_OVER_RECEIVES), SEND, HANDED(1000000, 8), .busy = true },
	/* Of the requests that the model gets through soonest */
	{ TIME(POST_BESIDE_BUSY), .threads = 2, .no_data = true, .signal_every = MAX_BATCH },

	{ TIME(OPEN_DEVICES), .queues = 25 },
	{ TIME(CREATE_CQS), .queues = 5000 },
	{ TIME(CREATE_QPS), .queues = 5000 },
	{ TIME(CREATE_QPS), .queues = 2500, .used = true },
	{ TIME(CREATE_QPS), .queues = 50000 },
	{ TIME(DESTROY_QPS), .queues = 5000 },
	{ TIME(DESTROY_QPS), .queues = 50000 },
};

const size_t row_table_length = G_N_ELEMENTS(row_table);
