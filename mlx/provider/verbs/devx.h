/* Firmware commands, which the kernel checks and passes on (DEVX). */
#pragma once

#include <infiniband/verbs.h>

#include "mlx/provider/base/compiler.h"
#include "mlx/provider/verbs/firmware_layouts.h"
#include "mlx/provider/verbs/unlisted_layouts.h"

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

/* dv/routing.c and dv/indirect_key.c still lay out their commands with these. */
#define FIELD FIELD_AT
#define WORDS(bits) ((bits) / 32)
#define HEADER_WORDS nop_out_words
#define COMMAND_OPCODE nop_in_opcode
#define SUBJECT query_tis_in_tisn
#define CREATE_MKEY MLX5_CMD_OP_CREATE_MKEY
#define QUERY_LAG MLX5_CMD_OP_QUERY_LAG
#define MODIFY_TIS MLX5_CMD_OP_MODIFY_TIS
#define QUERY_TIS MLX5_CMD_OP_QUERY_TIS
#define ADDRESS_TO_QP MLX5_OBJ_TYPE_AV_QP_MAPPING
#define HAS_QP_EXTENSION cmd_hca_cap_qpc_extension
#define CAN_CHANGE_UDP_PORT cmd_hca_cap_rts2rts_qp_udp_sport
#define CAN_CHANGE_LAG_PORT cmd_hca_cap_rts2rts_lag_tx_port_affinity
#define HAS_PORT_AFFINITY cmd_hca_cap_lag_tx_port_affinity
#define LAG_PORTS cmd_hca_cap_num_lag_ports
