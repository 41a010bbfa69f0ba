/* The doorbell record of a send or receive queue: how much has been posted, modulo 2^16. */
#pragma once

#include <endian.h>
#include <linux/types.h>

#include "mlx/provider/hw/barrier.h"

/* Call this when the WQEs are whole. A caller's record may not start as zero: write all of it. */
INLINE void write_dbrec(__be32 *dbrec, uint32_t count)
{
	order_wqes_before_dbrec();
	*dbrec = htobe32((uint16_t)count);
}
