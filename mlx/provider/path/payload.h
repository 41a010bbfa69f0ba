/*
 * The quick path's payloads, for both posting interfaces. A payload is measured first, so that the
 * caller can check for room, and then written. Either step may decline.
 */
#pragma once

#include "mlx/provider/path/layout.h"

enum payload_form {
	NO_PAYLOAD,
	POINTER,	/* one range, given by its fields */
	ONE_SGE,	/* the same, from memory */
	SGE_LIST,	/* two or more */
	RESULT_BUFFER,	/* an atomic's one range */
	INLINE_BYTES,	/* one range, to copy */
	INLINE_SGES,	/* two or more, to copy */
	INLINE_BUFFERS, /* one or more, as ibv_wr_* lists them */
};

/* `form` is a constant wherever this is used, and so the struct never exists in memory. */
struct quick_payload {
	enum payload_form form;
	uint64_t address;
	uint64_t length; /* of the range; or of all the ranges to copy, once measured */
	uint32_t lkey;
	const struct ibv_sge *sges;
	const struct ibv_data_buf *buffers;
	size_t count;
	unsigned int skipped; /* bytes that go into a frame's header instead; a constant too */
	unsigned int units;   /* once measured */
	bool oversize;	      /* it may take the WQE beyond USUAL_BLOCKS; a constant too */
};

#define PAYLOAD(its_form, ...) \
	((struct quick_payload){ .form = (its_form), .skipped = FRAME_HEADER, __VA_ARGS__ })

INLINE struct quick_payload range_of(enum payload_form form, const struct ibv_sge *sge)
{
	return PAYLOAD(form, .address = sge->addr, .length = sge->length, .lkey = sge->lkey,
		       .sges = sge);
}

INLINE struct quick_payload list_of(enum payload_form form, const struct ibv_send_wr *wr)
{
	return PAYLOAD(form, .sges = wr->sg_list, .count = (uint32_t)wr->num_sge);
}

INLINE bool is_inline(const struct quick_payload *payload)
{
	return payload->form >= INLINE_BYTES;
}

INLINE bool has_variable_size(const struct quick_payload *payload)
{
	return payload->form == SGE_LIST || is_inline(payload);
}

INLINE struct ibv_data_buf piece_of(const struct quick_payload *payload, size_t i)
{
	if (payload->form == INLINE_BUFFERS)
		return payload->buffers[i];
	if (payload->form == INLINE_SGES || payload->form == SGE_LIST)
		return (struct ibv_data_buf){ pointer_from(payload->sges[i].addr),
					      payload->sges[i].length };
	return (struct ibv_data_buf){ pointer_from(payload->address), payload->length };
}

/* A frame's header comes from its first piece, which must not end with it. */
INLINE bool has_frame_header(const struct quick_payload *payload)
{
	return !payload->skipped || (likely(piece_of(payload, 0).addr) &&
				     likely(piece_of(payload, 0).length > payload->skipped));
}

/* Returns false if a buffer is null, or so long that the sum might wrap. */
INLINE bool add_up_lengths(struct quick_payload *payload)
{
	size_t i = 0;

	payload->length = 0;
	do {
		struct ibv_data_buf piece = piece_of(payload, i);

		if (unlikely(!piece.addr) || unlikely(piece.length > UINT32_MAX))
			return false;
		payload->length += piece.length;
	} while (++i < payload->count);
	return true;
}

INLINE bool measure_bytes(const struct sq *sq, struct quick_payload *payload)
{
	/* An empty payload wraps round here, and is declined. */
	if (unlikely(payload->length - payload->skipped - 1 >= sq->quick_inline))
		return false;
	assume(payload->length > payload->skipped && payload->length <= UINT16_MAX);
	payload->units = inline_units(payload->length - payload->skipped);
	return true;
}

INLINE bool is_quick_list(const struct sq *sq, size_t count)
{
	if (unlikely(count > sq->quick_sges))
		return false;
	assume(count >= 2 && count <= WQE_MOST_UNITS);
	return true;
}

/* Sets payload->units, or returns false to decline. */
INLINE bool measure_payload(const struct sq *sq, struct quick_payload *payload)
{
	payload->units = 1;
	switch (payload->form) {
	case NO_PAYLOAD:
		payload->units = 0;
		return !transport_is(ETHERNET);
	case POINTER:
	case ONE_SGE:
		return likely(fits_a_segment(payload->length)) && has_frame_header(payload);
	case RESULT_BUFFER:
		return likely((int32_t)payload->length >= (int32_t)ATOMIC_BYTES);
	case SGE_LIST:
		payload->units = payload->count;
		return is_quick_list(sq, payload->count) && has_frame_header(payload);
	case INLINE_BYTES:
		return likely(payload->address) && measure_bytes(sq, payload);
	case INLINE_SGES:
		return is_quick_list(sq, payload->count) && has_frame_header(payload) &&
		       add_up_lengths(payload) && measure_bytes(sq, payload);
	case INLINE_BUFFERS:
		return likely(payload->count - 1 < UINT8_MAX) && has_frame_header(payload) &&
		       add_up_lengths(payload) && measure_bytes(sq, payload);
	}
	return false;
}

INLINE void gather(uint8_t *to, const struct quick_payload *payload)
{
	size_t skipped = payload->skipped;
	size_t i = 0;

	do {
		struct ibv_data_buf piece = piece_of(payload, i);

		copy_short(to, (uint8_t *)piece.addr + skipped, piece.length - skipped);
		to += piece.length - skipped;
		skipped = 0;
	} while (++i < payload->count);
}

/* Writes a payload that was measured, after `header` bytes of `wqe`. False declines after all. */
INLINE bool put_payload(union unit *wqe, size_t header, const struct quick_payload *payload)
{
	unsigned int skipped = payload->skipped;
	union unit *at = unit_at(wqe, header);

	switch (payload->form) {
	case NO_PAYLOAD:
		break;
	case ONE_SGE:
	case POINTER:
		if (payload->form == ONE_SGE && !skipped)
			put_sge(at, payload->sges);
		else
			put_pointer(at, payload->address + skipped, payload->length - skipped,
				    payload->lkey);
		break;
	case RESULT_BUFFER:
		put_pointer(at, payload->address, ATOMIC_BYTES, payload->lkey);
		break;
	case SGE_LIST:
		if (unlikely(!put_sges(at, payload->sges, payload->count)))
			return false;
		if (skipped)
			put_pointer(at, payload->sges->addr + skipped,
				    payload->sges->length - skipped, payload->sges->lkey);
		break;
	case INLINE_BYTES:
		put_inline(at, pointer_from(payload->address + skipped), payload->length - skipped,
			   !payload->oversize);
		break;
	case INLINE_SGES:
	case INLINE_BUFFERS:
		put_inline_count(at, payload->length - skipped);
		gather(inline_bytes(at), payload);
		break;
	}
	if (skipped)
		put_l2_header(wqe + 1, piece_of(payload, 0).addr);
	return true;
}

/* The WQE's size in bytes, not rounded up. */
INLINE size_t size_with(size_t header, const struct quick_payload *payload)
{
	if (is_inline(payload))
		return header + INLINE_COUNT_SIZE + payload->length - payload->skipped;
	if (payload->form == SGE_LIST)
		return header + payload->count * UNIT_SIZE;
	return payload->form == NO_PAYLOAD ? header : header + UNIT_SIZE;
}

INLINE bool is_oversize(size_t header, const struct quick_payload *payload)
{
	return has_variable_size(payload) && size_with(header, payload) > USUAL_BLOCKS * BLOCK_SIZE;
}

INLINE unsigned int blocks_with(size_t header, const struct quick_payload *payload)
{
	if (has_variable_size(payload) && !payload->oversize)
		return USUAL_BLOCKS;
	return (size_with(header, payload) + BLOCK_SIZE - 1) / BLOCK_SIZE;
}
