/*
 * A send queue: its ring, what we remember of each WQE, and its doorbell. Posters hold its lock.
 * Pollers do not; all that they change is `limit`.
 *
 * A place in the queue is a cursor, which counts blocks in its low half and requests in its high
 * half. The low half is the adapter's own WQE index. A request needs both a free request and
 * enough free blocks, and one subtraction of cursors checks both.
 */
#pragma once

#include "mlx/provider/base/lock.h"
#include "mlx/provider/base/sanitizer.h"
#include "mlx/provider/hw/doorbell.h"

#define ONE_REQUEST 0x10000U
#define SQ_MOST_BLOCKS 0x8000U
#define CURSOR_SIGNS 0x80008000U

/* The send flags that go into the control segment. */
#define QUEUE_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)
/* Joins them for the WQE after a key change, which must wait for it. */
#define AFTER_KEY_CHANGE (QUEUE_FLAGS + 1)

/* What follows the control segment. */
enum transport {
	CONNECTED, /* RC and UC: nothing */
	XRC,
	DATAGRAM,
	ETHERNET,
	UNDERLAY, /* IP over InfiniBand: a datagram segment, then an Ethernet segment */
	DYNAMIC,  /* a DC initiator: a datagram segment, then any operation of RC */
};

/* Reasons why a quick builder cannot start a WQE. The two that last also clear plain_opcodes. */
enum obstacle {
	SIGNATURES = 1 << 0,
	RAW_WQES = 1 << 1, /* each WQE must be marked as raw or not */
	/* The rest are only ever set between ibv_wr_start and ibv_wr_complete. */
	BATCH_FAILED = 1 << 2,
	AWAITS_ADDRESS = 1 << 3,
	AWAITS_DATA = 1 << 4,
	AWAITS_KEY_SETTERS = 1 << 5,
	/* With AWAITS_DATA: one unit is counted already, and the quick path may put these there. */
	ROOM_FOR_POINTERS = 1 << 6,
	ROOM_FOR_BYTES = 1 << 7,
	ROOM_FOR_RESULT = 1 << 8, /* of an atomic */
	ROOM_FOR_TSO_DATA = 1 << 9,
};

#define ROOM_FOR_DATA (ROOM_FOR_POINTERS | ROOM_FOR_BYTES | ROOM_FOR_RESULT | ROOM_FOR_TSO_DATA)
#define AWAITS_SETTERS (AWAITS_ADDRESS | AWAITS_DATA | ROOM_FOR_DATA | AWAITS_KEY_SETTERS)

/* What the next WQE starts from. It is written whole, in one store. */
union head {
	struct {
#if __BYTE_ORDER == __LITTLE_ENDIAN
		uint32_t cursor, fence;
#else
		uint32_t fence, cursor;
#endif
	};
	uint64_t whole; /* a cursor, plus KEY_CHANGED if the WQE before is a key change */
};

#define KEY_CHANGED ((uint64_t)AFTER_KEY_CHANGE << 32)

/* Kept by the index of a WQE's first block. */
struct send_record {
	uint64_t wr_id;
	uint32_t end;
} __attribute__((packed, aligned(4)));

/* The WQEs of a chain, or since ibv_wr_start, which the adapter has not been told of. */
struct batch {
	union head start;
	union unit *last;
	size_t header_size;	/* of the last one, while a ROOM_FOR_* is set */
	uint32_t end_of_inline; /* of the last WQE with inline data */
	int error;
};

struct ibv_qp;
typedef int post_send_function(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

struct sq {
	/* ibv_post_send needs two cache lines. Polling needs only the first. */
	alignas(CACHE_LINE) union unit *ring;
	__be32 *record;
	struct doorbell *doorbell;
	union head head;
	_Atomic uint32_t limit; /* how far the head may go; not at all until the QP is ready */
	uint32_t capacity;	/* the limit of an empty queue at cursor 0 */
	uint32_t block_mask;
	uint32_t identity;			  /* the queue's share of each control segment */
	uint8_t flag_bytes[2 * AFTER_KEY_CHANGE]; /* the control segment's, by send flags */

	post_send_function *post;
	const union unit *ring_end;
	/* What the quick path takes. Opcodes count from the transport's first. */
	uint32_t plain_opcodes;
	uint32_t quick_sges;
	uint32_t quick_inline;
	uint32_t flame_blocks;	/* of the largest WQE to send by BlueFlame */
	uint32_t refused_flags; /* send flags that the port cannot honour */
	uint32_t obstacles;
	struct lock lock;
	struct batch batch;
	struct deferred_doorbell deferred;

	uint8_t inline_flame_blocks; /* the same as flame_blocks, or more, if data is inline */
	uint8_t frame_header_size;   /* how much of a frame must be in its WQE */
	uint8_t transport;

	/* What is valid. */
	atomic_bool ready;
	uint32_t opcodes; /* a bit for each ibv_wr_opcode */
	uint32_t most_sges, most_inline, most_units;
	uint32_t most_tso_header, most_tso_payload;
	uint32_t head_when_last_full;
	const struct ibv_qp *qp; /* for explanations */
	bool *raw_marks; /* with RAW_WQES: by a WQE's first block, whether the caller wrote it */

	struct send_record records[]; /* one for each block of the ring */
};

/* How a queue is laid out, and what it accepts. */
struct sq_shape {
	enum transport transport;
	uint32_t blocks, requests;
	uint32_t opcodes;
	uint32_t most_sges, most_inline, most_units, most_tso_header;
	uint8_t frame_header_size;
	bool signal_all, signatures, no_blueflame, flame_without_inline;
};

/* Takes zeroed memory. A queue that is never attached refuses every request. */
void sq_init(struct sq *sq, const struct ibv_qp *qp, const struct sq_shape *shape,
	     bool one_at_a_time);
void sq_attach(struct sq *sq, const struct sq_shape *shape, void *ring, __be32 *record,
	       struct doorbell *doorbell);
/* Keeps every request from the quick path, for a reason that lasts. */
void sq_obstruct(struct sq *sq, enum obstacle reason);
/* Accepts requests from now on. */
void sq_open(struct sq *sq);
/* Forgets every request and accepts none. Its completions must have been purged. */
void sq_reset(struct sq *sq);

/* A WQE is built in one of these when it cannot be built in the ring. */
struct staging {
	alignas(BLOCK_SIZE) union unit units[WQE_MOST_UNITS + 1];
};

/* Where to build a WQE of any size: in place if it could not overrun, or else in `staging`. */
union unit *sq_building_site(struct sq *sq, struct staging *staging);
/* Appends a finished WQE, without telling the adapter. Returns an errno value. */
int sq_append(struct sq *sq, const union unit *wqe, uint64_t wr_id);
/* Copies the WQE at `cursor` out of the ring. */
union unit *sq_read_wqe(const struct sq *sq, uint32_t cursor, struct staging *staging);
/* For a valid request that overflows a queue that is `ready`. Returns an errno value. */
int sq_refuse_full(struct sq *sq, unsigned int blocks);
/* Explains why a queue that is not `ready` takes nothing. Returns an errno value. */
int sq_refuse_unready(const struct sq *sq);
/* Tells the adapter of sq->batch, unless it is empty. */
void sq_publish(struct sq *sq);
/* Publishes, and releases the lock. Returns `error`. */
int sq_end_post(struct sq *sq, int error);

INLINE uint32_t cursor_after(uint32_t cursor, unsigned int blocks)
{
	return cursor + ONE_REQUEST + blocks;
}

INLINE union unit *sq_wqe_at(const struct sq *sq, uint32_t cursor)
{
	return sq->ring + (size_t)(cursor & sq->block_mask) * UNITS_PER_BLOCK;
}

INLINE struct send_record *sq_record_at(struct sq *sq, uint32_t cursor)
{
	return &sq->records[cursor & sq->block_mask];
}

/* Nonzero if the head cannot advance to `end`. */
INLINE uint32_t sq_overflow(const struct sq *sq, uint32_t end)
{
	return (atomic_load_explicit(&sq->limit, memory_order_acquire) - end) & CURSOR_SIGNS;
}

/* Whether a WQE at `cursor` would run over the end of the ring. */
INLINE bool sq_wraps(const struct sq *sq, uint32_t cursor, unsigned int blocks)
{
	if (__builtin_constant_p(blocks) && blocks == 1)
		return false;
	return (cursor & sq->block_mask) + blocks - 1 > sq->block_mask;
}

/* Whether sq_refuse_full would just return ENOMEM. It looks into each filling of the queue once. */
INLINE bool sq_refused_already(const struct sq *sq, unsigned int blocks)
{
	return sq->head_when_last_full == sq->head.cursor && blocks <= sq->block_mask + 1;
}

/* The control segment of the WQE at the head, which is at `cursor`. */
INLINE struct control sq_control(const struct sq *sq, uint32_t cursor, uint64_t shape,
				 unsigned int send_flags, __be32 immediate)
{
	return (struct control){ shape, sq->identity, cursor,
				 sq->flag_bytes[(send_flags & QUEUE_FLAGS) | sq->head.fence],
				 immediate };
}

/* Gives the last WQE, which starts at `cursor`, another size. */
INLINE void sq_resize_last(struct sq *sq, uint32_t cursor, uint32_t end)
{
	sq->records[cursor & sq->block_mask].end = end;
	sq->head.whole = end;
}

/* Frees the WQE that has completed, which starts at this block of the ring, and all before it. */
INLINE void sq_retire(struct sq *sq, size_t block, uint64_t *wr_id)
{
	*wr_id = sq->records[block].wr_id;
	atomic_store_explicit(&sq->limit, sq->records[block].end + sq->capacity,
			      memory_order_release);
}
