/* The firmware's general objects, which share one command and are told apart by a type. */
#pragma once

#include "mlx/provider/dv/direct.h"

#define GENERAL_OBJECT_TYPE COMMAND_MODIFIER
#define GENERAL_OBJECT_ID FIELD(0x40, 32)

enum general_object_type {
	RESERVED_QP_NUMBERS = 0x2c,
	ADDRESS_TO_QP = 0x3a,
};

/* `command` lacks only its opcode and type. Returns an errno value. */
static inline int create_general_object(struct kernel_object *object, enum general_object_type type,
					__be32 *command, size_t size, uint32_t *id)
{
	__be32 reply[HEADER_WORDS] = { 0 };
	int error;

	field_set(command, COMMAND_OPCODE, CREATE_GENERAL_OBJECT);
	field_set(command, GENERAL_OBJECT_TYPE, type);
	error = devx_create(object->context,
			    (struct exchange){ command, size, reply, sizeof(reply) },
			    &object->handle);
	*id = field_get(reply, GENERAL_OBJECT_ID);
	return devx_reason(error, reply);
}
