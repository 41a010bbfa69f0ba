#include "mlx/provider/send/publish.h"

#include "mlx/provider/send/ring.h"

void sq_sign(struct sq *sq)
{
	for (uint32_t at = sq->first_unsigned; at != sq->head.cursor;
	     at = sq_info_at(sq, at)->end) {
		struct staging staging;
		struct site site = sq_site_of(sq, at);

		site.wqe->control.signature =
			~xor_of_bytes(site_read(sq, site, &staging), (size_t)site.ds * DS_SIZE);
	}
	sq->first_unsigned = sq->head.cursor;
}

int sq_publish_and_release(struct sq *sq, const union segment *last, uint32_t wqebbs, bool bare,
			   bool inlined)
{
	sq_publish(sq, (struct addition){ last, wqebbs, bare, inlined });
	return sq_release(sq);
}
