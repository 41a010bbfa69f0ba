/*
 * The quick path's payloads, for both posting interfaces. A payload is measured first, so that the
 * caller can check for room, and then written. Either step may decline.
 */
#pragma once

#include "mlx/queue/request.h"

#define DECLINED 0U

enum payload_form {
	POINTER,	/* one range, given by its fields */
	ONE_SGE,	/* the same, from memory */
	SGE_LIST,	/* two or more */
	RESULT_BUFFER,	/* an atomic's one range */
	INLINE_BYTES,	/* one range, to copy */
	INLINE_SGES,	/* several, to copy */
	INLINE_BUFFERS, /* the same, as ibv_wr_* lists them */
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
};

INLINE struct quick_payload range_of(enum payload_form form, const struct ibv_sge *sge)
{
	return (struct quick_payload){ form, sge->addr, sge->length, sge->lkey, sge, NULL, 1 };
}

INLINE bool is_inline(const struct quick_payload *payload)
{
	return payload->form >= INLINE_BYTES;
}

INLINE bool is_one_range(const struct quick_payload *payload)
{
	return payload->form != SGE_LIST && payload->form <= INLINE_BYTES;
}

INLINE struct ibv_data_buf piece_to_copy(const struct quick_payload *payload, size_t i)
{
	if (payload->form == INLINE_BUFFERS)
		return payload->buffers[i];
	return (struct ibv_data_buf){ pointer_from(payload->sges[i].addr),
				      payload->sges[i].length };
}

/* Returns false if a buffer is null, or so long that the sum might wrap. */
INLINE bool add_up_lengths(struct quick_payload *payload)
{
	payload->length = 0;
	for (size_t i = 0; i < payload->count; i++) {
		struct ibv_data_buf piece = piece_to_copy(payload, i);

		if (unlikely(!piece.addr || piece.length > UINT32_MAX))
			return false;
		payload->length += piece.length;
	}
	return true;
}

/* The payload's size in units, or DECLINED. `skipped` bytes of it go into a frame's header. */
INLINE unsigned int measure_payload(const struct sq *sq, struct quick_payload *payload,
				    unsigned int skipped)
{
	switch (payload->form) {
	case POINTER:
	case ONE_SGE:
		if (unlikely(!fits_a_segment(payload->length) || payload->length <= skipped ||
			     (skipped && !payload->address)))
			return DECLINED;
		return 1;
	case RESULT_BUFFER:
		if (unlikely(!fits_a_segment(payload->length) || payload->length < ATOMIC_BYTES))
			return DECLINED;
		return 1;
	case SGE_LIST:
		if (payload->count < 2 || payload->count > sq->quick_sges ||
		    (skipped && (payload->sges[0].length <= skipped || !payload->sges[0].addr)))
			return DECLINED;
		return payload->count;
	case INLINE_SGES:
	case INLINE_BUFFERS:
		if (skipped ||
		    payload->count > (payload->form == INLINE_SGES ? sq->quick_sges : UINT8_MAX) ||
		    !add_up_lengths(payload))
			return DECLINED;
		break;
	case INLINE_BYTES:
		if (unlikely(!payload->address))
			return DECLINED;
		break;
	}
	/* An empty one wraps round here, and is declined. */
	if (payload->length - skipped - 1 >= sq->quick_inline)
		return DECLINED;
	return inline_units(payload->length - skipped);
}

INLINE void gather(uint8_t *to, const struct quick_payload *payload)
{
	for (size_t i = 0; i < payload->count; i++) {
		struct ibv_data_buf piece = piece_to_copy(payload, i);

		copy_short(to, piece.addr, piece.length);
		to += piece.length;
	}
}

/* A frame's first bytes may have to go into the Ethernet segment: none, or L2_HEADER_SIZE. */
INLINE unsigned int bytes_to_skip(const struct sq *sq, enum transport transport)
{
	return transport == ETHERNET ? sq->frame_header_size : 0;
}

/* Writes a payload that was measured, at `at` in `wqe`. Returns false to decline after all. */
INLINE bool put_payload(union unit *wqe, union unit *at, const struct quick_payload *payload,
			unsigned int skipped)
{
	uint64_t address = is_one_range(payload) ? payload->address : 0;

	switch (payload->form) {
	case ONE_SGE:
	case POINTER:
		if (payload->form == ONE_SGE && !skipped)
			put_sge(at, payload->sges);
		else
			put_pointer(at, address + skipped, payload->length - skipped,
				    payload->lkey);
		break;
	case RESULT_BUFFER:
		put_pointer(at, address, ATOMIC_BYTES, payload->lkey);
		break;
	case SGE_LIST:
		if (unlikely(!put_sges(at, payload->sges, payload->count)))
			return false;
		address = payload->sges[0].addr;
		if (skipped)
			put_pointer(at, address + skipped, payload->sges[0].length - skipped,
				    payload->sges[0].lkey);
		break;
	case INLINE_BYTES:
		put_inline(at, pointer_from(address + skipped), payload->length - skipped);
		break;
	case INLINE_SGES:
	case INLINE_BUFFERS:
		put_inline_count(at, payload->length);
		gather(inline_bytes(at), payload);
		break;
	}
	if (skipped && payload->form <= INLINE_BYTES)
		put_l2_header(wqe + 1, pointer_from(address));
	return true;
}
