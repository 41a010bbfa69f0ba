#include "generous_kernel.h"

#include "support/ioctl_hook.h"
#include "support/must.h"

#include <infiniband/mlx5dv.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

enum {
	QUERY_HCA_CAP = 0x100,
	FIRST_DRIVER_ID = 1 << UVERBS_ID_NS_SHIFT,
	/* Every byte of an answer. Either half of it names port 1 of a bond. */
	MADE_UP = 0x11,
	DEVICE_OUT_OF_ORDER = 1 << 4,
	EVERY_RAW_HANDLE = 0x1f,
	MODIFY_QP_EX = IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP,
	QUERY_DEVICE_EX = IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
};

#define CORE(bits) ((uint64_t)(bits) << 32)

/* A request does not say which of its attributes are room for the answer. */
static const struct {
	uint16_t object, method;
	uint64_t outputs; /* a bit for each of the driver's attribute ids, or CORE() of others */
} answers[] = {
	{ MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, 0x2 },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE, 0x4 },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY, 0x4 },
	{ MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY, 0x4 },
	{ MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG, 0x10 },
	{ MLX5_IB_OBJECT_VAR, MLX5_IB_METHOD_VAR_OBJ_ALLOC, 0xe },
	{ MLX5_IB_OBJECT_PP, MLX5_IB_METHOD_PP_OBJ_ALLOC, 0x8 },
	{ MLX5_IB_OBJECT_UAR + 1, FIRST_DRIVER_ID, 0x8 }, /* creating a steering anchor */
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, CORE(0x180) },
	{ UVERBS_OBJECT_DM, MLX5_IB_METHOD_DM_MAP_OP_ADDR, 0xc },
	{ UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, 0x3 },
	{ UVERBS_OBJECT_DEVICE, MLX5_IB_METHOD_QUERY_PORT + 1, 0x1 }, /* the data-direct path */
};

static bool answering;
static int lone_bit = NO_LONE_BIT;

void start_answering(void)
{
	answering = true;
}

void answer_queries_with_lone_bit(int position)
{
	lone_bit = position;
}

static bool calls(const struct ib_uverbs_ioctl_hdr *call, uint16_t object, uint16_t method)
{
	return call->object_id == object && call->method_id == method;
}

static struct ib_uverbs_attr *attribute(struct ib_uverbs_ioctl_hdr *call, uint16_t id)
{
	for (unsigned int i = 0; i < call->num_attrs; i++)
		if (call->attrs[i].attr_id == id)
			return &call->attrs[i];
	return NULL;
}

static void *output_of(const struct ib_uverbs_attr *attr)
{
	return (void *)(uintptr_t)attr->data;
}

static void *input_of(struct ib_uverbs_attr *attr)
{
	return attr->len > sizeof(attr->data) ? output_of(attr) : &attr->data;
}

static bool writes(struct ib_uverbs_ioctl_hdr *call, uint32_t command)
{
	return calls(call, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE) &&
	       attribute(call, UVERBS_ATTR_WRITE_CMD)->data == command;
}

static void add_offloads(struct ib_uverbs_query_device_resp *device,
			 struct mlx5_ib_query_device_resp *offloads)
{
	device->device_cap_flags |= IBV_DEVICE_UD_IP_CSUM;
	offloads->cqe_comp_caps = (struct mlx5_ib_cqe_comp_caps){ 64, 0x7 };
	offloads->striding_rq_caps = (struct mlx5_ib_striding_rq_caps){ 6, 13, 9, 16, 1 << 8, 0 };
	offloads->dci_streams_caps = (struct mlx5_ib_dci_streams_caps){ 3, 2 };
	offloads->sw_parsing_caps = (struct mlx5_ib_sw_parsing_caps){ 0x7, 1 << 8 };
	offloads->tunnel_offloads_caps = 0x15;
	offloads->mlx5_ib_support_multi_pkt_send_wqes = MLX5_IB_ALLOW_MPW | MLX5_IB_SUPPORT_EMPW;
	offloads->flags = 2 * DEVICE_OUT_OF_ORDER - 1;
}

/* Only what the direct verbs look at is set, so that a field read from the wrong place shows. */
static void make_up_capabilities(const uint8_t *command, uint8_t *reply, size_t size)
{
	static const struct {
		unsigned int position, width, value;
	} general[] = {
		{ 0x20, 1, 1 },	 { 0x62, 1, 1 },     { 0x6b, 5, 20 },	     { 0x122, 1, 1 },
		{ 0x12a, 6, 3 }, { 0x13a, 6, 4 },    { 0x151, 2, 3 },	     { 0x278, 1, 1 },
		{ 0x27c, 4, 2 }, { 0x330, 5, 0x1b }, { 0x43f - 0x2c, 1, 1 }, { 0x43f - 0x3a, 1, 1 },
		{ 0x748, 1, 1 },
	};
	unsigned int page = _devx_get(command, 0x30, 16) >> 1;

	memset(reply, 0, size);
	for (size_t i = 0; !page && i < ARRAY_LENGTH(general); i++)
		_devx_set(reply, general[i].value, 0x80 + general[i].position, general[i].width);
	if (page == 0x02) /* what DC can do with on-demand paging */
		_devx_set(reply, 0x2d, 0x80 + 0x100, 6);
	if (page == 0x20) /* QP numbers are reserved two at a time */
		_devx_set(reply, 1, 0x80 + 0x93, 5);
}

static bool is_output(const struct ib_uverbs_ioctl_hdr *call, uint16_t id)
{
	uint64_t bit = id < FIRST_DRIVER_ID ? CORE(1U << id) : 1U << (id - FIRST_DRIVER_ID);

	for (size_t i = 0; i < ARRAY_LENGTH(answers); i++)
		if (calls(call, answers[i].object, answers[i].method))
			return answers[i].outputs & bit;
	return false;
}

static void print_bytes(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		printf("%02x", bytes[i]);
}

/* Of a queue's creation only the driver's part, less the addresses and the choice of doorbell. */
static void answer_queue(struct ib_uverbs_ioctl_hdr *call)
{
	struct ib_uverbs_attr *given = attribute(call, UVERBS_ATTR_UHW_IN);
	struct ib_uverbs_attr *reply = attribute(call, UVERBS_ATTR_UHW_OUT);
	union {
		struct mlx5_ib_create_cq cq;
		struct mlx5_ib_create_qp qp;
		uint8_t bytes[256];
	} request = { .bytes = { 0 } };
	struct mlx5_ib_create_qp *qp = &request.qp;

	memcpy(request.bytes, input_of(given), given->len);
	if (call->object_id == UVERBS_OBJECT_CQ)
		request.cq.uar_page_index = 0;
	if (call->object_id == UVERBS_OBJECT_QP && given->len == sizeof(*qp)) {
		qp->bfreg_index = 0;
		qp->sq_buf_addr = qp->flags & MLX5_QP_FLAG_TYPE_DCT ? qp->access_key : 0;
	}
	if (call->object_id != UVERBS_OBJECT_DEVICE &&
	    given->len != sizeof(struct mlx5_ib_create_qp_rss))
		qp->buf_addr = qp->db_addr = 0;
	printf(" driver=");
	print_bytes(request.bytes, given->len);
	memset(output_of(reply), MADE_UP, reply->len);
	if (call->object_id == UVERBS_OBJECT_QP)
		((struct mlx5_ib_create_qp_resp *)output_of(reply))->comp_mask = EVERY_RAW_HANDLE;
}

static void answer_method(struct ib_uverbs_ioctl_hdr *call)
{
	for (int id = 0; id < 2 * FIRST_DRIVER_ID; id++) {
		struct ib_uverbs_attr *attr = attribute(call, id);

		if (!attr)
			continue;
		printf(" %x%s=", id, attr->flags & UVERBS_ATTR_F_MANDATORY ? "!" : "");
		if (is_output(call, id)) {
			printf("room:%u", attr->len);
			memset(output_of(attr), MADE_UP, attr->len);
		} else if (attr->len) {
			print_bytes(input_of(attr), attr->len);
		} else {
			printf("handle:%x", (unsigned int)attr->data);
		}
	}
}

static bool makes_queue(const struct ib_uverbs_ioctl_hdr *call)
{
	return calls(call, UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE) ||
	       calls(call, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE) ||
	       calls(call, UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_CREATE);
}

static void answer(struct ib_uverbs_ioctl_hdr *call)
{
	static uint32_t next_handle = 0x100;
	bool is_write = calls(call, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE);
	struct ib_uverbs_attr *handle = attribute(call, 0) ?: attribute(call, FIRST_DRIVER_ID);

	/* The writes of plain verbs are the differential test's. */
	if (is_write && !writes(call, MODIFY_QP_EX))
		return;
	printf("\tmethod %x.%x", call->object_id, call->method_id);
	if (is_write || makes_queue(call))
		answer_queue(call);
	else
		answer_method(call);
	putchar('\n');
	if (handle && !handle->len && !handle->data)
		handle->data = next_handle++;
}

static void answer_with_lone_bit(const struct ib_uverbs_attr *reply)
{
	memset(output_of(reply), 0, reply->len);
	if (lone_bit < reply->len * 8)
		_devx_set(output_of(reply), 1, lone_bit, 1);
}

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	struct ib_uverbs_ioctl_hdr *call = argument;
	int result;

	if (request != RDMA_VERBS_IOCTL || !call->num_attrs)
		return NEXT(ioctl)(fd, request, call);

	if (calls(call, MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER)) {
		const uint8_t *command = input_of(attribute(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN));
		struct ib_uverbs_attr *reply = attribute(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT);

		if (_devx_get(command, 0, 16) == QUERY_HCA_CAP) {
			make_up_capabilities(command, output_of(reply), reply->len);
			return 0;
		}
	}
	if (lone_bit != NO_LONE_BIT &&
	    calls(call, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY)) {
		answer_with_lone_bit(attribute(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT));
		return 0;
	}
	/* Doorbell pages must be real, since they are mapped. */
	if (answering && call->object_id != MLX5_IB_OBJECT_UAR && !writes(call, QUERY_DEVICE_EX)) {
		answer(call);
		return 0;
	}
	result = NEXT(ioctl)(fd, request, call);
	if (!result && writes(call, QUERY_DEVICE_EX) && attribute(call, UVERBS_ATTR_UHW_OUT))
		add_offloads(output_of(attribute(call, UVERBS_ATTR_CORE_OUT)),
			     output_of(attribute(call, UVERBS_ATTR_UHW_OUT)));
	return result;
}
