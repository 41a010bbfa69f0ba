/* The doorbell record of a send or receive queue: how much has been posted, modulo 2^16. */
#pragma once

#include <endian.h>
#include <linux/types.h>

#include "mlx/hw/barrier.h"

/* Call this when the WQEs are whole. The record's upper half stays zero. */
INLINE void write_record(__be32 *record, uint32_t count)
{
	order_wqes_before_record();
	((FORCE __be16 *)record)[1] = htobe16(count);
}
