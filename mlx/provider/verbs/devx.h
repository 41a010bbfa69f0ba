/*
 * Firmware commands, which the kernel checks and passes on (DEVX). A command and its reply are
 * big-endian words, whose fields are given here as the adapter's manual gives them.
 */
#pragma once

#include <infiniband/verbs.h>

#include "mlx/provider/base/compiler.h"

/* Positions count bits from the first byte's highest. No field crosses a word. */
struct field {
	unsigned int position, width;
};

#define FIELD(position, width) ((struct field){ position, width })
#define WORDS(bits) ((bits) / 32)

#define COMMAND_OPCODE FIELD(0x00, 16)
#define COMMAND_MODIFIER FIELD(0x30, 16)
/* The number of the QP, TIS or key that a command is about, or that a reply has made. */
#define SUBJECT FIELD(0x48, 24)
/* The shortest command or reply. */
#define HEADER_WORDS WORDS(0x80)

enum firmware_opcode {
	QUERY_HCA_CAP = 0x100,
	CREATE_MKEY = 0x200,
	RST2INIT_QP = 0x502,
	INIT2RTR_QP = 0x503,
	RTR2RTS_QP = 0x504,
	RTS2RTS_QP = 0x505,
	TO_ERROR_QP = 0x507,
	TO_RESET_QP = 0x50a,
	QUERY_QP = 0x50b,
	INIT2INIT_QP = 0x50e,
	QUERY_DCT = 0x713,
	QUERY_LAG = 0x842,
	MODIFY_TIS = 0x913,
	QUERY_TIS = 0x915,
	CREATE_GENERAL_OBJECT = 0xa00,
};

uint32_t field_get(const __be32 *words, struct field field);
/* The field must still be zero. */
void field_set(__be32 *words, struct field field, uint32_t value);

struct exchange {
	const void *command;
	size_t command_size;
	void *reply;
	size_t reply_size;
};

/* Takes two arrays. */
#define EXCHANGE(command, reply) \
	((struct exchange){ command, sizeof(command), reply, sizeof(reply) })

/*
 * These return an errno value. EREMOTEIO means that the firmware refused, and says why in the
 * reply. A handle is the kernel's, of a verbs object or of one from devx_create.
 */
int devx_general(struct ibv_context *context, struct exchange exchange);
int devx_create(struct ibv_context *context, struct exchange exchange, uint32_t *handle);
int devx_query(struct ibv_context *context, uint32_t handle, struct exchange exchange);
int devx_modify(struct ibv_context *context, uint32_t handle, struct exchange exchange);
int devx_destroy(struct ibv_context *context, uint32_t handle);

/* For a caller who never sees the reply: turns EREMOTEIO into the errno value for its status. */
int devx_reason(int error, const __be32 *reply);
