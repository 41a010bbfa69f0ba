/*
 * A send queue: its ring, what we remember of each WQE, and its doorbell. Posters hold its lock.
 * Pollers do not; all that they change is `limit`.
 *
 * A place in the queue is a cursor, which counts blocks in its low half and requests in its high
 * half. The low half is the adapter's own WQE index. A request needs both a free request and
 * enough free blocks, and one subtraction of cursors checks both.
 */
#pragma once

#include "mlx/base/sanitizer.h"
#include "mlx/hw/doorbell.h"

#define ONE_REQUEST 0x10000U
#define SQ_MOST_BLOCKS 0x8000U
#define CURSOR_SIGNS 0x80008000U

/* The send flags that go into the control segment. */
#define QUEUE_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

/* What follows the control segment. */
enum transport {
	CONNECTED, /* RC and UC: nothing */
	XRC,
	DATAGRAM,
	ETHERNET,
	UNDERLAY, /* IP over InfiniBand: a datagram segment, then an Ethernet segment */
	DYNAMIC,  /* a DC initiator: a datagram segment, then any operation of RC */
};

/* Reasons why the next WQE cannot simply be appended. Any of them sends it down the careful path.
 */
enum obstacle {
	FENCE_DUE = 1 << 0, /* the last WQE changed a key */
	SIGNATURES = 1 << 1,
	RAW_WQES = 1 << 2, /* each WQE must be marked as raw or not */
	/* The rest are only ever set between ibv_wr_start and ibv_wr_complete. */
	BATCH_FAILED = 1 << 3,
	AWAITS_ADDRESS = 1 << 4,
	AWAITS_PAYLOAD = 1 << 5,
	AWAITS_RESULT_BUFFER = 1 << 6,
	AWAITS_KEY_SETTERS = 1 << 7,
};

/* Kept by the index of a WQE's first block. */
struct send_record {
	uint64_t wr_id;
	uint32_t end;
} __attribute__((packed, aligned(4)));

/* The WQEs since ibv_wr_start, which the adapter has not been told of. */
struct batch {
	union unit *last;
	union unit *payload; /* where the last one's goes, if it is still to come and is ordinary */
	uint32_t start;
	uint32_t obstacles_at_start;
	uint32_t end_of_inline; /* of the last WQE with inline data */
	int error;
};

struct ibv_qp;
typedef int post_send_function(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

/* In memory, this is followed by a send_record for each block of the ring. */
struct sq {
	/* Posting one request needs this line and the start of the next. Polling needs only this.
	 */
	alignas(CACHE_LINE) union unit *ring;
	__be32 *record;
	struct doorbell *doorbell;
	uint64_t identity;		     /* the queue's share of each control segment */
	uint8_t flag_bytes[QUEUE_FLAGS + 1]; /* the control segment's, by send flags */
	uint32_t head;
	_Atomic uint32_t limit; /* how far the head may go; not at all until the QP is ready */
	uint32_t capacity;	/* the limit of an empty queue at cursor 0 */
	uint32_t block_mask;
	uint32_t obstacles;

	/* What the quick path takes. Opcodes count from the transport's first. */
	uint32_t quick_opcodes;
	post_send_function *post;
	uint32_t quick_sges;
	uint32_t quick_inline;
	uint8_t flame_blocks, inline_flame_blocks; /* the largest WQEs to send by BlueFlame */
	uint8_t frame_header_size;		   /* how much of a frame must be in its WQE */
	uint8_t transport;
	uint32_t refused_flags; /* send flags that the port cannot honour */
	struct lock lock;
	struct batch batch;
	const union unit *ring_end;

	/* What is valid. */
	atomic_bool ready;
	uint32_t opcodes; /* a bit for each ibv_wr_opcode */
	uint32_t most_sges, most_inline, most_units;
	uint32_t most_tso_header, most_tso_payload;
	uint32_t head_when_last_full;
	const struct ibv_qp *qp; /* for explanations */
	bool *raw_marks; /* with RAW_WQES: by a WQE's first block, whether the caller wrote it */
};

/* How a queue is laid out, and what it accepts. */
struct sq_shape {
	enum transport transport;
	uint32_t blocks, requests;
	uint32_t opcodes;
	uint32_t most_sges, most_inline, most_units, most_tso_header;
	uint8_t frame_header_size;
	bool signal_all, signatures, flame_without_inline;
};

/* Takes zeroed memory. A queue that is never attached refuses every request. */
void sq_init(struct sq *sq, const struct ibv_qp *qp, const struct sq_shape *shape,
	     bool one_at_a_time);
void sq_attach(struct sq *sq, const struct sq_shape *shape, void *ring, __be32 *record,
	       struct doorbell *doorbell);
/* Accepts requests from now on. */
void sq_open(struct sq *sq);
/* Forgets every request and accepts none. Its completions must have been purged. */
void sq_reset(struct sq *sq);

/* A WQE is built in one of these when it cannot be built in the ring. */
struct staging {
	alignas(BLOCK_SIZE) union unit units[WQE_MOST_UNITS + 1];
};

/* Where to build a WQE of any size: in place if it could not overrun, and otherwise in `staging`.
 */
union unit *sq_building_site(struct sq *sq, struct staging *staging);
/* Appends a finished WQE, without telling the adapter. Returns an errno value. */
int sq_append(struct sq *sq, const union unit *wqe, uint64_t wr_id);
/* Copies the WQE at `cursor` out of the ring. */
union unit *sq_read_wqe(const struct sq *sq, uint32_t cursor, struct staging *staging);
/* Explains why a queue that is not `ready` takes nothing. Returns an errno value. */
int sq_refuse_unready(const struct sq *sq);
/* Signs the WQEs from `cursor` to the head. */
COLD void sq_sign(struct sq *sq, uint32_t cursor);

INLINE uint32_t cursor_after(uint32_t cursor, unsigned int units)
{
	return cursor + ONE_REQUEST + blocks_for(units);
}

INLINE union unit *sq_wqe_at(const struct sq *sq, uint32_t cursor)
{
	return sq->ring + (size_t)(cursor & sq->block_mask) * UNITS_PER_BLOCK;
}

INLINE struct send_record *sq_record_at(struct sq *sq, uint32_t cursor)
{
	return (struct send_record *)(sq + 1) + (cursor & sq->block_mask);
}

/* Nonzero if the head cannot advance to `end`. */
INLINE uint32_t sq_overflow(const struct sq *sq, uint32_t end)
{
	return (atomic_load_explicit(&sq->limit, memory_order_acquire) - end) & CURSOR_SIGNS;
}

/* Whether a WQE at `cursor` would run over the end of the ring. */
INLINE bool sq_wraps(const struct sq *sq, uint32_t cursor, unsigned int units)
{
	if (__builtin_constant_p(units <= UNITS_PER_BLOCK) && units <= UNITS_PER_BLOCK)
		return false;
	return (cursor & sq->block_mask) + blocks_for(units) - 1 > sq->block_mask;
}

INLINE uint8_t sq_control_flags(const struct sq *sq, unsigned int send_flags)
{
	return sq->flag_bytes[send_flags & QUEUE_FLAGS];
}

/* The WQE after a key change must wait for it. The caller's own fence does that too. */
INLINE uint8_t sq_due_fence(const struct sq *sq, unsigned int send_flags)
{
	return sq->obstacles & FENCE_DUE && !(send_flags & IBV_SEND_FENCE)
		       ? MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE
		       : 0;
}

INLINE uint8_t sq_fenced_flags(const struct sq *sq, unsigned int send_flags)
{
	return sq_control_flags(sq, send_flags) | sq_due_fence(sq, send_flags);
}

/* Takes in the WQE that has been written at the head. */
INLINE void sq_advance(struct sq *sq, unsigned int units, uint64_t wr_id)
{
	uint32_t end = cursor_after(sq->head, units);

	*sq_record_at(sq, sq->head) = (struct send_record){ wr_id, end };
	sq->head = end;
}

/* Frees the WQE that has completed and all before it. */
INLINE void sq_retire(struct sq *sq, uint32_t wqe_index, uint64_t *wr_id)
{
	const struct send_record *record = sq_record_at(sq, wqe_index);

	*wr_id = record->wr_id;
	atomic_store_explicit(&sq->limit, record->end + sq->capacity, memory_order_release);
}

/* BlueFlame is for a request posted alone. A lone control segment gains nothing by it. */
INLINE bool sq_suits_flame(const struct sq *sq, unsigned int units, bool has_inline)
{
	return units > 1 && (likely(blocks_for(units) <= sq->flame_blocks) ||
			     (has_inline && blocks_for(units) <= sq->inline_flame_blocks));
}

/*
 * Gives the adapter everything up to `head`. `flame_units` is the size of the last WQE if that is
 * to go by BlueFlame, and otherwise 0. The caller has the doorbell's lock if it needs one.
 */
INLINE void sq_ring(const struct sq *sq, struct doorbell *doorbell, uint32_t head,
		    const union unit *last, unsigned int flame_units, bool may_wrap)
{
	uintptr_t half;

	passes_to_adapter(sq);
	order_wqes_before_record();
	*sq->record = htobe32(head & UINT16_MAX);
	half = doorbell_open(doorbell);
	if (!flame_units) {
		mmio_write64(half, last->wide[0]);
	} else {
		mmio_write_block(half, last);
		for (size_t done = BLOCK_SIZE; done < (size_t)flame_units * UNIT_SIZE;
		     done += BLOCK_SIZE) {
			last += UNITS_PER_BLOCK;
			if (may_wrap && unlikely(last == sq->ring_end))
				last = sq->ring;
			mmio_write_block(half + done, last);
		}
	}
	doorbell_close(doorbell, half);
}

/* sq_ring's `flame_units` for the WQEs from `start` to `head`. */
INLINE unsigned int sq_flame_units(const struct sq *sq, uint32_t start, uint32_t head,
				   const union unit *last, bool has_inline)
{
	bool alone = head - start < 2 * ONE_REQUEST;

	return alone && sq_suits_flame(sq, wqe_units(last), has_inline) ? wqe_units(last) : 0;
}

/* Tells the adapter of the one or more WQEs from `start` on. The caller has a hold on the queue. */
INLINE void sq_publish(struct sq *sq, uint32_t start, const union unit *last, bool has_inline)
{
	struct doorbell *doorbell = sq->doorbell;
	bool shared = doorbell->shared;

	if (unlikely(sq->obstacles & SIGNATURES))
		sq_sign(sq, start);
	if (shared)
		lock_acquire(&doorbell->lock);
	sq_ring(sq, doorbell, sq->head, last, sq_flame_units(sq, start, sq->head, last, has_inline),
		true);
	if (shared)
		lock_release(&doorbell->lock);
}
