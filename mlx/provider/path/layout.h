/*
 * What comes before the payload in this copy of the send path. The build defines TRANSPORT, and
 * FRAME_HEADER, which is how many of a frame's bytes go into its Ethernet segment.
 */
#pragma once

#include "mlx/provider/queue/request.h"

#define REMOTE_ACCESS has_remote_access(TRANSPORT)
#define TRANSPORT_UNITS transport_units(TRANSPORT, FRAME_HEADER)

/* Units before the payload: a send's, and a write's, which has at most one more. */
#define SHORT_HEADER (1 + TRANSPORT_UNITS)
#define LONG_HEADER (SHORT_HEADER + REMOTE_ACCESS)
/* The size of a WQE with one pointer, whatever its opcode but an atomic's on XRC. */
#define USUAL_BLOCKS blocks_for(LONG_HEADER + 1)

INLINE bool transport_is(enum transport transport)
{
	return transport == TRANSPORT;
}

/* In bytes. */
INLINE size_t header_size(unsigned int opcode)
{
	size_t size = (REMOTE_ACCESS ? operation_table[opcode].size : UNIT_SIZE) +
		      TRANSPORT_UNITS * UNIT_SIZE;

	assume(size >= SHORT_HEADER * UNIT_SIZE &&
	       (is_atomic(opcode) || size <= LONG_HEADER * UNIT_SIZE));
	return size;
}

INLINE bool port_refuses(const struct sq *sq, unsigned int send_flags)
{
	return transport_is(ETHERNET) && unlikely(send_flags & sq->refused_flags);
}
