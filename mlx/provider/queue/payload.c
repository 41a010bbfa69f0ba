/* The careful path's payloads: data segments or inline bytes, and the headers that a frame needs.
 */
#include <inttypes.h>

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/request.h"

/* What IP over InfiniBand must inline, and the most that there is room for. */
#define UNDERLAY_HEADER 4U
#define UNDERLAY_LONG_HEADER 18U

struct piece {
	uint64_t address, length;
	uint32_t lkey;
};

/* The part of a payload that is not in the WQE yet. */
struct reader {
	const struct payload *payload;
	size_t next;
	struct piece piece;
};

/* Moves on to a piece with bytes left in it. */
static bool more_to_read(struct reader *reader)
{
	const struct payload *payload = reader->payload;

	while (!reader->piece.length && reader->next < payload->count) {
		size_t i = reader->next++;

		if (payload->sges)
			reader->piece =
				(struct piece){ payload->sges[i].addr, payload->sges[i].length,
						payload->sges[i].lkey };
		else
			reader->piece = (struct piece){ (uintptr_t)payload->buffers[i].addr,
							payload->buffers[i].length, 0 };
	}
	return reader->piece.length;
}

/* Returns how many bytes there were, up to `most`. It stops at a null address. */
static size_t read_bytes(struct reader *reader, uint8_t *to, size_t most)
{
	size_t done = 0;

	while (done < most && more_to_read(reader) && reader->piece.address) {
		size_t length = smaller(reader->piece.length, most - done);

		copy_short(to + done, pointer_from(reader->piece.address), length);
		reader->piece.address += length;
		reader->piece.length -= length;
		done += length;
	}
	return done;
}

/* Saturates, since the lengths are the caller's. */
static uint64_t bytes_left(struct reader reader)
{
	uint64_t total = 0;

	for (; more_to_read(&reader); reader.piece.length = 0)
		if (__builtin_add_overflow(total, reader.piece.length, &total))
			return UINT64_MAX;
	return total;
}

static int refuse_size(const struct sq *sq)
{
	return note_invalid("QP %#x: the request needs a WQE above the adapter's limit of %u bytes",
			    sq->qp->qp_num, sq->most_units * UNIT_SIZE);
}

static int add_frame_headers(const struct sq *sq, union unit *wqe, struct reader *reader)
{
	union unit *segment = wqe + 1;
	unsigned int size = sq->frame_header_size;

	if (wqe_opcode(wqe) == MLX5_OPCODE_TSO) {
		if (bytes_left(*reader) > sq->most_tso_payload)
			return note_invalid(
				"QP %#x: the TSO payload is %" PRIu64 " bytes; max_tso is %u",
				sq->qp->qp_num, bytes_left(*reader), sq->most_tso_payload);
		return 0;
	}
	if (!more_to_read(reader))
		return note_invalid("QP %#x: the frame to send is empty", sq->qp->qp_num);
	if (sq->transport == UNDERLAY) {
		segment = wqe + 2 + DATAGRAM_UNITS;
		size = reader->payload->inlined && reader->piece.length >= UNDERLAY_LONG_HEADER
			       ? UNDERLAY_LONG_HEADER
			       : UNDERLAY_HEADER;
		segment->ethernet.header_size = htobe16(size);
	}
	if (read_bytes(reader, ethernet_header(segment), size) < size)
		return note_invalid(
			"QP %#x: the adapter needs the frame's first %u bytes in the WQE, but it is shorter or at address 0",
			sq->qp->qp_num, size);
	return 0;
}

static int add_inline(const struct sq *sq, union unit *wqe, struct reader *reader)
{
	uint64_t length = bytes_left(*reader);
	union unit *at = wqe + wqe_units(wqe);

	if (length > sq->most_inline)
		return note_invalid("QP %#x: %" PRIu64 " bytes are inline; max_inline_data is %u",
				    sq->qp->qp_num, length, sq->most_inline);
	if (!length)
		return 0;
	if (wqe_units(wqe) + inline_units(length) > sq->most_units)
		return refuse_size(sq);
	put_inline_count(at, length);
	if (read_bytes(reader, inline_bytes(at), length) < length)
		return note_invalid(
			"QP %#x: inline data has the address 0; it needs a pointer, not an offset into a region",
			sq->qp->qp_num);
	wqe->byte[CONTROL_UNITS_BYTE] += inline_units(length);
	return 0;
}

/* Each gets `fixed_length` in place of its own, unless that is zero. */
static int add_pointers(const struct sq *sq, union unit *wqe, struct reader *reader,
			uint32_t fixed_length)
{
	unsigned int units = wqe_units(wqe);

	for (; more_to_read(reader); reader->piece.length = 0) {
		const struct piece *piece = &reader->piece;
		/* A frame's header may have taken the start of it. */
		uint32_t whole_length =
			fixed_length ?: reader->payload->sges[reader->next - 1].length;

		if (whole_length > SEGMENT_MOST_BYTES)
			return note_invalid("QP %#x: an SGE's length is %u; the limit is %u",
					    sq->qp->qp_num, whole_length, SEGMENT_MOST_BYTES);
		if (units >= sq->most_units)
			return refuse_size(sq);
		put_pointer(wqe + units++, piece->address, fixed_length ?: piece->length,
			    piece->lkey);
	}
	wqe->byte[CONTROL_UNITS_BYTE] = units;
	return 0;
}

/* The old value fills the first eight bytes of the list. The adapter ignores the rest. */
static int add_result_buffers(const struct sq *sq, union unit *wqe, struct reader *reader)
{
	bool whole_words = reader->payload->atomic_sges_are_words;
	uint64_t room =
		whole_words && more_to_read(reader) ? reader->piece.length : bytes_left(*reader);

	if (room < ATOMIC_BYTES)
		return note_invalid("QP %#x: an atomic's SGE has length %" PRIu64
				    "; it needs %u bytes",
				    sq->qp->qp_num, room, ATOMIC_BYTES);
	return add_pointers(sq, wqe, reader, whole_words ? ATOMIC_BYTES : 0);
}

int request_add_payload(const struct sq *sq, union unit *wqe, const struct payload *payload)
{
	bool atomic = fetches_old_value(wqe_opcode(wqe));
	struct reader reader = { .payload = payload };
	int error = 0;

	if (payload->count && !payload->sges && !payload->buffers)
		return note_invalid("QP %#x: num_sge is %zd but sg_list is null", sq->qp->qp_num,
				    (ssize_t)payload->count);
	if (!payload->any_count && payload->count > sq->most_sges)
		return note_invalid("QP %#x: num_sge is %zd; max_send_sge is %u", sq->qp->qp_num,
				    (ssize_t)payload->count, sq->most_sges);
	if (payload->inlined && (atomic || wqe_opcode(wqe) == MLX5_OPCODE_RDMA_READ))
		return note_invalid(
			"QP %#x: a read or an atomic cannot be inline (IBV_SEND_INLINE)",
			sq->qp->qp_num);
	if (atomic)
		return add_result_buffers(sq, wqe, &reader);
	if (sq->transport == ETHERNET || sq->transport == UNDERLAY)
		error = add_frame_headers(sq, wqe, &reader);
	if (error)
		return error;
	return payload->inlined ? add_inline(sq, wqe, &reader) : add_pointers(sq, wqe, &reader, 0);
}
