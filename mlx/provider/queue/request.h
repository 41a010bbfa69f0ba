/*
 * How a send request becomes a WQE: control segment, the transport's segment, the operation's
 * segments, then the payload.
 *
 * There are two paths, made of the same pieces. The quick path (mlx/provider/path/) takes the
 * common shapes when nothing is in the way, and declines all else without a word. The careful path,
 * declared at the end of this file, takes anything, and alone decides what is invalid and why.
 */
#pragma once

#include "mlx/provider/queue/sq.h"

struct address_handle {
	struct ibv_ah ibv;
	struct mlx5_wqe_av path;
	bool in_kernel, global;
	struct extension *_Atomic extension;
};

INLINE const struct mlx5_wqe_av *path_of(const struct ibv_ah *ah)
{
	return &container_of(ah, const struct address_handle, ibv)->path;
}

#define OPCODE_BIT(name) (1U << IBV_WR_##name)
#define OPCODES_END (IBV_WR_TSO + 1)
/* Writes, sends and the read come first. They differ only as the table below says. */
#define PLAIN_OPCODES_END (IBV_WR_RDMA_READ + 1)

#define SHAPE(opcode, units) (CONTROL_OPCODE(MLX5_OPCODE_##opcode) + CONTROL_UNITS(units))

/* What differs between opcodes. It is a table, so that a mix costs no mispredicted branch. */
struct operation {
	uint64_t shape; /* the adapter's opcode, and the units of the control and operation segments
			 */
	uint32_t size;	/* of those, in bytes */
	__be32 immediate_mask;
};

#define OPERATION(opcode, units, mask)                                        \
	{                                                                     \
		SHAPE(opcode, units), (units)*UNIT_SIZE, (FORCE __be32)(mask) \
	}

static const struct operation operation_table[OPCODES_END] = {
	[IBV_WR_RDMA_WRITE] = OPERATION(RDMA_WRITE, 2, 0),
	[IBV_WR_RDMA_WRITE_WITH_IMM] = OPERATION(RDMA_WRITE_IMM, 2, UINT32_MAX),
	[IBV_WR_SEND] = OPERATION(SEND, 1, 0),
	[IBV_WR_SEND_WITH_IMM] = OPERATION(SEND_IMM, 1, UINT32_MAX),
	[IBV_WR_RDMA_READ] = OPERATION(RDMA_READ, 2, 0),
	[IBV_WR_ATOMIC_CMP_AND_SWP] = OPERATION(ATOMIC_CS, 3, 0),
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = OPERATION(ATOMIC_FA, 3, 0),
	[IBV_WR_LOCAL_INV] = OPERATION(UMR, 1, 0),
	[IBV_WR_BIND_MW] = OPERATION(UMR, 1, 0),
	[IBV_WR_SEND_WITH_INV] = OPERATION(SEND_INVAL, 1, 0),
	[IBV_WR_TSO] = OPERATION(TSO, 1, 0),
};

INLINE bool is_atomic(unsigned int opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

INLINE bool has_remote_access(enum transport transport)
{
	return transport == CONNECTED || transport == XRC || transport == DYNAMIC;
}

/* No later plain opcode has a longer header than this one. */
INLINE unsigned int first_plain_opcode(enum transport transport)
{
	return has_remote_access(transport) ? IBV_WR_RDMA_WRITE : IBV_WR_SEND;
}

INLINE unsigned int transport_units(enum transport transport, unsigned int frame_header_size)
{
	switch (transport) {
	case XRC:
		return 1;
	case DATAGRAM:
	case DYNAMIC:
		return DATAGRAM_UNITS;
	case ETHERNET:
		return ethernet_units(frame_header_size);
	case UNDERLAY: /* a unit of padding, and room for the longest header */
		return DATAGRAM_UNITS + 1 + UNITS_OF(struct mlx5_wqe_eth_seg);
	default:
		return 0;
	}
}

/* The control segment and the operation's. */
INLINE unsigned int operation_units(unsigned int opcode)
{
	return operation_table[opcode].size / UNIT_SIZE;
}

/* Everything before the payload. */
INLINE unsigned int header_units(const struct sq *sq, unsigned int opcode)
{
	return operation_units(opcode) + transport_units(sq->transport, sq->frame_header_size);
}

/* For the WQE at the head. `more_units` counts all but the control and operation segments. */
INLINE void put_request_control(const struct sq *sq, union unit *wqe, uint32_t cursor,
				unsigned int opcode, unsigned int more_units,
				unsigned int send_flags, __be32 immediate)
{
	put_control(wqe, sq_control(sq, cursor,
				    operation_table[opcode].shape + CONTROL_UNITS(more_units),
				    send_flags, immediate));
}

INLINE bool has_inline(const struct ibv_send_wr *wr)
{
	return wr->send_flags & IBV_SEND_INLINE && wr->num_sge;
}

/* Not for a key change. */
INLINE __be32 immediate_of(const struct ibv_send_wr *wr, unsigned int opcode)
{
	if (opcode == IBV_WR_SEND_WITH_INV)
		return htobe32(wr->invalidate_rkey);
	return wr->imm_data & operation_table[opcode].immediate_mask;
}

INLINE void put_atomic_operation(union unit *at, unsigned int opcode, uint64_t address,
				 uint32_t rkey, uint64_t compare_or_add, uint64_t swap)
{
	bool swaps = opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

	put_remote(at, address, rkey);
	put_atomic(at + 1, swaps ? swap : compare_or_add, swaps ? compare_or_add : 0);
}

/* For transports with remote access. A send has no such segment, so its payload overwrites this
 * one. */
INLINE void put_operation(union unit *at, const struct ibv_send_wr *wr, unsigned int opcode,
			  bool atomic)
{
	if (atomic)
		put_atomic_operation(at, opcode, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey,
				     wr->wr.atomic.compare_add, wr->wr.atomic.swap);
	else
		put_remote(at, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
}

/* Segmentation offload repeats a header that is in the WQE: at least the Ethernet one. */
#define SHORTEST_TSO_HEADER 14

INLINE bool tso_header_is_valid(const struct sq *sq, const struct ibv_send_wr *wr)
{
	return wr->tso.hdr && wr->tso.hdr_sz >= SHORTEST_TSO_HEADER &&
	       wr->tso.hdr_sz <= sq->most_tso_header;
}

INLINE bool fits_tso_payload(const struct sq *sq, uint32_t length)
{
	return fits_a_segment(length) && length <= sq->most_tso_payload;
}

INLINE void put_segmentation(union unit *at, const struct ibv_send_wr *wr)
{
	put_ethernet(at, wr->send_flags & IBV_SEND_IP_CSUM, wr->tso.hdr_sz, wr->tso.mss);
	copy_short(ethernet_header(at), wr->tso.hdr, wr->tso.hdr_sz);
}

/* A request's data, from either posting interface. One of the two lists is set. */
struct payload {
	const struct ibv_sge *sges;
	const struct ibv_data_buf *buffers;
	size_t count;
	bool inlined;
	bool any_count;		    /* max_send_sge does not apply */
	bool atomic_sges_are_words; /* eight bytes each, as libmlx5's ibv_post_send has them */
};

/* The careful path. Each of these explains a refusal and returns an errno value. */

/* Appends a whole request from ibv_post_send. */
int request_append(struct sq *sq, const struct ibv_send_wr *wr);
/* Appends it without destination and payload, as an ibv_wr_* builder does. */
int request_append_header(struct sq *sq, const struct ibv_send_wr *wr);
/* Adds the payload to a contiguous WQE that has all its other segments. */
int request_add_payload(const struct sq *sq, union unit *wqe, const struct payload *payload);

/* Binding or invalidating a key is a WQE with no destination and no payload. */
INLINE bool changes_a_key(unsigned int opcode)
{
	return opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_BIND_MW;
}

/* The adapter has one opcode for all, so the record of the WQE's second block tells them apart. */
INLINE struct send_record *key_change_record(struct sq *sq, uint32_t cursor)
{
	return sq_record_at(sq, cursor + 1);
}

/* Moves the head to `end`, with a fence due, and notes what the WQE at `cursor` did. */
INLINE void advance_past_key_change(struct sq *sq, uint32_t cursor, uint32_t end,
				    unsigned int opcode)
{
	sq->head.whole = end | KEY_CHANGED;
	key_change_record(sq, cursor)->wr_id = opcode;
}

const char *request_name(unsigned int opcode);
