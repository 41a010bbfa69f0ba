#include "mlx/provider/queue/key_change.h"

#include <inttypes.h>

#include "mlx/provider/base/explain.h"

int key_change_refuse(const struct ibv_send_wr *wr, uint32_t qp_number)
{
	if (wr->bind_mw.bind_info.length <= LONGEST_WINDOW)
		return note_invalid("QP %#x: a bind's window (mw) or region (mr) is null",
				    qp_number);
	note(LOG_ERRORS, "QP %#x: a bind's length is %" PRIu64 "; the limit is %llu", qp_number,
	     wr->bind_mw.bind_info.length, LONGEST_WINDOW);
	return EOPNOTSUPP;
}
