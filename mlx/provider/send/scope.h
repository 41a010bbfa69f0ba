/*
 * What an entry point knows of its requests before it looks at them. The check and the encoder take
 * this as a constant, and the compiler drops whatever cannot happen.
 */
#pragma once

#include "mlx/provider/send/sq.h"

struct scope {
	enum transport transports; /* the queue's is one of these */
	bool plain;		   /* the opcode has HEADER_PLAIN */
};

#define SCOPE(transports) ((struct scope){ transports, false })
#define PLAIN_SCOPE(transports) ((struct scope){ transports, true })

INLINE bool sq_is(const struct sq *sq, struct scope scope, enum transport transports)
{
	return !(scope.transports & ~transports) || sq->transport & scope.transports & transports;
}

INLINE unsigned int transport_ds_in(const struct sq *sq, struct scope scope)
{
	bool alike = !(scope.transports & ~CONNECTED) || scope.transports == TRANSPORT_UD;

	return alike ? transport_ds(scope.transports, 0) : sq->transport_ds;
}

INLINE enum header header_in(const struct opcode *row, struct scope scope)
{
	return scope.plain ? HEADER_PLAIN : row->header;
}

INLINE enum payload_rule payload_rule_in(const struct opcode *row, struct scope scope)
{
	return scope.plain ? row->payload & (PAYLOAD_GATHER | PAYLOAD_SCATTER) : row->payload;
}
