#include "mlx/provider/send/ring.h"

/* How many of a WQE's DS lie before the ring's end. */
static size_t ds_before_end(const struct sq *sq, struct site site)
{
	return smaller(site.ds, sq_ring_end(sq) - site.wqe);
}

void site_fill(const struct sq *sq, struct site site, const union segment *from, size_t first)
{
	size_t before = ds_before_end(sq, site), rest = larger(first, before);

	copy_short(site.wqe + first, from + first, (rest - first) * DS_SIZE);
	copy_short(sq->ring + (rest - before), from + rest, (site.ds - rest) * DS_SIZE);
}

const union segment *site_read(const struct sq *sq, struct site site, struct staging *staging)
{
	size_t before = ds_before_end(sq, site);

	if (before == site.ds)
		return site.wqe;
	copy_short(staging->segments, site.wqe, before * DS_SIZE);
	/* A WQE that the caller wrote may claim to be longer than the ring. */
	copy_short(staging->segments + before, sq->ring,
		   smaller(site.ds - before, sq_ring_end(sq) - sq->ring) * DS_SIZE);
	return staging->segments;
}
