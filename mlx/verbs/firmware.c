#include "mlx/verbs/firmware.h"

#include <endian.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "kernel-abi/helpers.h"

#define QUERY_HCA_CAP 0x100
#define QUERY_QP 0x50b

enum capability_page {
	GENERAL_CAPABILITIES = 0,
	ATOMIC_CAPABILITIES = 3,
};
#define CURRENT_VALUES 1

/* Positions count bits from the first byte's highest, as the manual does. */
struct field {
	unsigned int position, width;
};

#define CAPABILITY(position, width) ((struct field){ 0x80 + (position), width })
#define CAN_TELL_DATA_ORDER CAPABILITY(0x62, 1)
#define PCI_FETCH_ADD CAPABILITY(0x280, 16)
#define PCI_SWAP CAPABILITY(0x290, 16)
#define PCI_COMPARE_SWAP CAPABILITY(0x2a0, 16)
#define CAPABILITY_REPLY_WORDS (0x8080 / 32)

#define QP_DATA_IN_ORDER ((struct field){ 0xc0 + 0x5a, 1 })
#define QP_REPLY_WORDS (0x880 / 32)

static uint32_t read_field(const __be32 *words, struct field field)
{
	uint32_t word = be32toh(words[field.position / 32]);

	return word << field.position % 32 >> (32 - field.width);
}

static bool query_capabilities(struct ibv_context *context, enum capability_page page,
			       __be32 reply[CAPABILITY_REPLY_WORDS])
{
	const __be32 command[4] = { htobe32(QUERY_HCA_CAP << 16),
				    htobe32(page << 1 | CURRENT_VALUES) };
	struct method call;

	method_init(&call, MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER);
	method_in(&call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, command, sizeof(command));
	method_out(&call, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, reply,
		   CAPABILITY_REPLY_WORDS * sizeof(*reply));
	return !ibv_cmd.execute_ioctl(context, &call);
}

struct ibv_pci_atomic_caps firmware_pci_atomics(struct ibv_context *context)
{
	__be32 reply[CAPABILITY_REPLY_WORDS] = { 0 };

	if (!query_capabilities(context, ATOMIC_CAPABILITIES, reply))
		return (struct ibv_pci_atomic_caps){ 0 };
	return (struct ibv_pci_atomic_caps){
		.fetch_add = read_field(reply, PCI_FETCH_ADD),
		.swap = read_field(reply, PCI_SWAP),
		.compare_swap = read_field(reply, PCI_COMPARE_SWAP),
	};
}

bool firmware_data_in_order(struct ibv_qp *qp)
{
	const __be32 command[4] = { htobe32(QUERY_QP << 16), 0, htobe32(qp->qp_num) };
	__be32 capabilities[CAPABILITY_REPLY_WORDS] = { 0 };
	__be32 reply[QP_REPLY_WORDS] = { 0 };
	struct method call;

	if (!query_capabilities(qp->context, GENERAL_CAPABILITIES, capabilities) ||
	    !read_field(capabilities, CAN_TELL_DATA_ORDER))
		return false;
	method_init(&call, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY);
	method_object(&call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE, qp->handle);
	method_in(&call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN, command, sizeof(command));
	method_out(&call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT, reply, sizeof(reply));
	return !ibv_cmd.execute_ioctl(qp->context, &call) && read_field(reply, QP_DATA_IN_ORDER);
}
