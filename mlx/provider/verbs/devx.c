#include "mlx/provider/verbs/devx.h"

#include <endian.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "kernel-abi/helpers.h"
#include "mlx/provider/base/explain.h"

#define REPLY_STATUS FIELD(0x00, 8)
#define REPLY_SYNDROME FIELD(0x20, 32)

enum firmware_status {
	BAD_OPCODE = 0x02,
	BAD_PARAMETER = 0x03,
	BAD_RESOURCE = 0x05,
	RESOURCE_BUSY = 0x06,
	OVER_LIMIT = 0x08,
	BAD_RESOURCE_STATE = 0x09,
	BAD_INDEX = 0x0a,
	NO_RESOURCES = 0x0f,
	BAD_QP_STATE = 0x10,
};

uint32_t field_get(const __be32 *words, struct field field)
{
	return be32toh(words[field.position / 32]) << field.position % 32 >> (32 - field.width);
}

void field_set(__be32 *words, struct field field, uint32_t value)
{
	words[field.position / 32] |= htobe32(value << (32 - field.width) >> field.position % 32);
}

static int run(struct ibv_context *context, struct method *call, uint16_t command_id,
	       uint16_t reply_id, struct exchange exchange)
{
	method_in(call, command_id, exchange.command, exchange.command_size);
	method_out(call, reply_id, exchange.reply, exchange.reply_size);
	return ibv_cmd.execute_ioctl(context, call);
}

int devx_general(struct ibv_context *context, struct exchange exchange)
{
	struct method call;

	method_init(&call, MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER);
	return run(context, &call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT,
		   exchange);
}

int devx_create(struct ibv_context *context, struct exchange exchange, uint32_t *handle)
{
	const struct ib_uverbs_attr *made;
	struct method call;
	int error;

	method_init(&call, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE);
	made = method_object(&call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, 0);
	error = run(context, &call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN,
		    MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT, exchange);
	*handle = (uint32_t)made->data;
	return error;
}

int devx_query(struct ibv_context *context, uint32_t handle, struct exchange exchange)
{
	struct method call;

	method_init(&call, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY);
	method_object(&call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE, handle);
	return run(context, &call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN,
		   MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT, exchange);
}

int devx_modify(struct ibv_context *context, uint32_t handle, struct exchange exchange)
{
	struct method call;

	method_init(&call, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY);
	method_object(&call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE, handle);
	return run(context, &call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN,
		   MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT, exchange);
}

int devx_destroy(struct ibv_context *context, uint32_t handle)
{
	return method_destroy(context, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY,
			      MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE, handle);
}

int devx_reason(int error, const __be32 *reply)
{
	if (error != EREMOTEIO)
		return error;
	explain(LOG_VERBOSE, "the firmware refused a command with status %#x, syndrome %#x",
		field_get(reply, REPLY_STATUS), field_get(reply, REPLY_SYNDROME));
	switch (field_get(reply, REPLY_STATUS)) {
	case BAD_OPCODE:
	case BAD_PARAMETER:
	case BAD_RESOURCE:
	case BAD_RESOURCE_STATE:
	case BAD_INDEX:
	case BAD_QP_STATE:
		return EINVAL;
	case RESOURCE_BUSY:
		return EBUSY;
	case OVER_LIMIT:
		return ENOMEM;
	case NO_RESOURCES:
		return EAGAIN;
	default:
		return EIO;
	}
}
