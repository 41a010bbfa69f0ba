#include "inspection.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stddef.h>
#include <stdint.h>
#include <valgrind/memcheck.h>

#include "support/ioctl_hook.h"
#include "support/must.h"

/* One number for both kinds of command: a method, or what libibverbs wraps in INVOKE_WRITE. */
#define METHOD(object, method) \
	((uint64_t)(UVERBS_OBJECT_##object + 1) << 32 | UVERBS_METHOD_##method)
#define WRITE(name) IB_USER_VERBS_CMD_##name
#define EX_WRITE(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)

#define RESERVED(command, type, field, ethernet)                                              \
	{                                                                                     \
		command, "mlx5_ib_" #type "." #field, offsetof(struct mlx5_ib_##type, field), \
			sizeof(((struct mlx5_ib_##type *)NULL)->field), ethernet, false       \
	}

static struct reserved_field {
	uint64_t command;
	const char *name;
	size_t offset, size;
	bool needs_ethernet, seen;
} reserved_fields[] = {
	RESERVED(METHOD(DEVICE, GET_CONTEXT), alloc_ucontext_req_v2, reserved0, false),
	RESERVED(METHOD(DEVICE, GET_CONTEXT), alloc_ucontext_req_v2, reserved1, false),
	RESERVED(METHOD(DEVICE, GET_CONTEXT), alloc_ucontext_req_v2, reserved2, false),
	RESERVED(METHOD(CQ, CQ_CREATE), create_cq, reserved0, false),
	RESERVED(METHOD(CQ, CQ_CREATE), create_cq, reserved1, false),
	RESERVED(WRITE(RESIZE_CQ), resize_cq, reserved0, false),
	RESERVED(WRITE(RESIZE_CQ), resize_cq, reserved1, false),
	RESERVED(METHOD(SRQ, SRQ_CREATE), create_srq, reserved0, false),
	RESERVED(METHOD(SRQ, SRQ_CREATE), create_srq, reserved1, false),
	RESERVED(EX_WRITE(MODIFY_QP), modify_qp, burst_info.reserved, true),
	RESERVED(EX_WRITE(MODIFY_WQ), modify_wq, reserved, true),
	RESERVED(EX_WRITE(CREATE_FLOW), create_flow, reserved, true),
};

static bool wraps_a_write(const struct ib_uverbs_ioctl_hdr *call)
{
	return call->object_id == UVERBS_OBJECT_DEVICE &&
	       call->method_id == UVERBS_METHOD_INVOKE_WRITE;
}

static uint64_t command_of(const struct ib_uverbs_ioctl_hdr *call)
{
	for (size_t i = 0; wraps_a_write(call) && i < call->num_attrs; i++)
		if (call->attrs[i].attr_id == UVERBS_ATTR_WRITE_CMD)
			return call->attrs[i].data;
	return (uint64_t)(call->object_id + 1) << 32 | call->method_id;
}

static const uint8_t *bytes_of(const struct ib_uverbs_attr *input)
{
	return input->len > sizeof(input->data) ? (const void *)(uintptr_t)input->data
						: &input->data;
}

static void check_reserved(uint64_t command, const struct ib_uverbs_attr *driver_input)
{
	for (size_t i = 0; i < ARRAY_LENGTH(reserved_fields); i++) {
		struct reserved_field *field = &reserved_fields[i];

		if (field->command != command || field->offset + field->size > driver_input->len)
			continue;
		field->seen = true;
		for (size_t byte = 0; byte < field->size; byte++)
			if (bytes_of(driver_input)[field->offset + byte])
				errx(EXIT_FAILURE, "%s is not zero", field->name);
	}
}

/* The kernel marks a method's outputs as it fills them, but not those of the older commands. */
static bool is_output(const struct ib_uverbs_ioctl_hdr *call, const struct ib_uverbs_attr *attr)
{
	return attr->flags & UVERBS_ATTR_F_VALID_OUTPUT || attr->attr_id == UVERBS_ATTR_UHW_OUT ||
	       (wraps_a_write(call) && attr->attr_id == UVERBS_ATTR_CORE_OUT);
}

/* Only afterwards can inputs be told from outputs. memcheck's marks have not changed meanwhile. */
static void inspect(const struct ib_uverbs_ioctl_hdr *call)
{
	(void)VALGRIND_CHECK_MEM_IS_DEFINED(call, call->length);
	for (const struct ib_uverbs_attr *attr = call->attrs; attr < call->attrs + call->num_attrs;
	     attr++) {
		if (!is_output(call, attr))
			(void)VALGRIND_CHECK_MEM_IS_DEFINED(bytes_of(attr), attr->len);
		if (attr->attr_id == UVERBS_ATTR_UHW_IN)
			check_reserved(command_of(call), attr);
	}
}

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	int result = NEXT(ioctl)(fd, request, argument);

	if (!result && request == RDMA_VERBS_IOCTL)
		inspect(argument);
	return result;
}

void inspection_finish(bool ethernet)
{
	for (size_t i = 0; i < ARRAY_LENGTH(reserved_fields); i++)
		if (!reserved_fields[i].seen && (ethernet || !reserved_fields[i].needs_ethernet))
			errx(EXIT_FAILURE, "no command had %s", reserved_fields[i].name);
}
