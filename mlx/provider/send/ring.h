/*
 * Putting a WQE into a send queue's ring, whoever builds it: claim a site, write the WQE, commit
 * it. Nothing counts until the commit, and the adapter learns of it only from publish.h.
 *
 * A WQE that runs over the ring's end is written in a staging area, and copied round from there.
 */
#pragma once

#include "mlx/provider/send/sq.h"

struct site {
	union segment *wqe;
	uint32_t start, end; /* cursors */
	unsigned int ds;
};

struct staging {
	union segment segments[WQE_MOST_DS];
};

/* For a WQE of `ds` at `start`. Any queue has a WQEBB, which spares small WQEs two tests. */
INLINE enum refusal sq_claim(struct sq *sq, uint32_t start, unsigned int ds, struct site *site)
{
	unsigned int wqebbs = ds <= DS_PER_WQEBB ? 1 : wqebbs_for(ds);

	*site = (struct site){ sq_wqe_at(sq, start), start, cursor_after(start, wqebbs), ds };
	if (wqebbs > 1 && unlikely(ds > sq->most_ds))
		return LARGER_THAN_WQE;
	if (likely(sq_has_room(sq, site->end)))
		return ACCEPTED;
	return wqebbs - 1 > sq->wqebb_mask ? LARGER_THAN_RING : refuse(sq, QUEUE_FULL, wqebbs);
}

INLINE bool sq_wraps(const struct sq *sq, const union segment *wqe, unsigned int ds)
{
	return ds > DS_PER_WQEBB && unlikely(wqe + ds > sq->ring_end);
}

/* Where a DS of a WQE really is. */
INLINE union segment *sq_segment(const struct sq *sq, union segment *wqe, size_t ds)
{
	return likely(wqe + ds < sq->ring_end) ? wqe + ds : sq->ring + (wqe + ds - sq->ring_end);
}

/* Copies a WQE that was written elsewhere to its site, from its DS number `first` on. */
INLINE void site_fill(const struct sq *sq, struct site site, const union segment *from,
		      size_t first)
{
	for (size_t i = first; i < site.ds; i++)
		*sq_segment(sq, site.wqe, i) = from[i];
}

/* Where to write the WQE, until site_close. */
INLINE union segment *site_open(const struct sq *sq, struct site site, struct staging *staging)
{
	return sq_wraps(sq, site.wqe, site.ds) ? staging->segments : site.wqe;
}

INLINE void site_close(const struct sq *sq, struct site site, const union segment *written,
		       size_t first)
{
	if (unlikely(written != site.wqe))
		site_fill(sq, site, written, first);
}

/* `opcode` is a sum of CONTROL_OPCODE and CONTROL_OPMOD. The site must be at the head. */
INLINE void put_control_for(const struct sq *sq, struct site site, union segment *wqe,
			    uint64_t opcode, unsigned int send_flags, uint32_t immediate)
{
	put_control(wqe,
		    opcode + CONTROL_INDEX(site.start) + (sq->control_qpn + CONTROL_DS(site.ds)),
		    sq->fm_ce_se[(send_flags & CONTROL_FLAGS) | sq->head.fence], immediate);
}

/* Moves the head past the site. `fences` makes the next WQE wait for this one. */
INLINE void sq_commit(struct sq *sq, struct site site, unsigned int opcode, uint64_t wr_id,
		      bool fences)
{
	*sq_info_at(sq, site.start) = (struct wqe_info){ wr_id, site.end, opcode };
	sq->head.whole = two_words(fences ? AFTER_UMR : 0, site.end);
}

/* Makes the last WQE longer than its `old_ds`. If it cannot be, the WQE is taken back. */
INLINE enum refusal sq_grow(struct sq *sq, union segment *wqe, unsigned int old_ds, unsigned int ds,
			    struct site *site)
{
	uint32_t start = sq->head.cursor - cursor_after(0, wqebbs_for(old_ds));
	enum refusal refusal;

	*site = (struct site){ .wqe = wqe, .ds = ds };
	if (ds <= DS_PER_WQEBB)
		return ACCEPTED;
	refusal = sq_claim(sq, start, ds, site);
	sq->head.cursor = sq_info_at(sq, start)->end = likely(!refusal) ? site->end : start;
	return refusal;
}

/* A WQE that has been posted, in one piece. `ds` gets its size. */
INLINE const union segment *sq_read_wqe(const struct sq *sq, uint32_t cursor,
					struct staging *staging, unsigned int *ds)
{
	union segment *wqe = sq_wqe_at(sq, cursor);

	*ds = smaller(wqe_ds(wqe), WQE_MOST_DS);
	if (!sq_wraps(sq, wqe, *ds))
		return wqe;
	/* A WQE that the caller wrote may claim to be longer than the ring. */
	for (size_t i = 0; i < *ds; i++)
		staging->segments[i] = sq_wqe_at(sq, cursor + i / DS_PER_WQEBB)[i % DS_PER_WQEBB];
	return staging->segments;
}
