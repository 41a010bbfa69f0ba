#include "stub_kernel.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mlx/provider/verbs/qp.h"
#include "support/ioctl_hook.h"
#include "support/must.h"

enum {
	/* Doorbell pages count up from the start of the file, and the clock's page ends it. */
	CLOCK_PAGE = MLX5_IB_MMAP_CLOCK_INFO << 8,
	FIRST_REGISTER_OFFSET = 0x800,
	FIRST_QP_NUMBER = 0xabc000,
	MOST_ENTRIES = 1 << 15,
};

#define EXTENDED(command) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##command)

/* A command of the write() interface, which libibverbs wraps in an ioctl. */
struct command {
	const void *request, *driver_request;
	void *reply, *driver_reply;
};

struct stub_kernel stub_kernel;

static uint8_t *file_contents;
static uint32_t doorbell_pages, qps;

static size_t file_size(void)
{
	return (CLOCK_PAGE + 1) * (size_t)getpagesize();
}

static void get_context(const struct command *command)
{
	*(struct ib_uverbs_get_context_resp *)command->reply =
		(struct ib_uverbs_get_context_resp){ .async_fd = -1, .num_comp_vectors = 1 };
	*(struct mlx5_ib_alloc_ucontext_resp *)command->driver_reply =
		(struct mlx5_ib_alloc_ucontext_resp){
			.bf_reg_size = REGISTER_SIZE,
			.max_sq_desc_sz = 1024,
			.max_rq_desc_sz = 512,
			.max_send_wqebb = MOST_ENTRIES,
			.max_recv_wr = MOST_ENTRIES,
			.max_srq_recv_wr = MOST_ENTRIES,
			.num_ports = ETHERNET_PORT,
			.cqe_version = 1,
			.eth_min_inline = stub_kernel.wants_frame_headers
						  ? MLX5_USER_INLINE_MODE_L2
						  : MLX5_USER_INLINE_MODE_NONE,
			.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
			.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY,
			.dump_fill_mkey = NULL_KEY,
		};
}

static void query_device(const struct command *command)
{
	struct ib_uverbs_ex_query_device_resp *reply = command->reply;
	struct mlx5_ib_query_device_resp *offloads = command->driver_reply;

	reply->base.max_cqe = MOST_ENTRIES - 1;
	reply->base.atomic_cap = IBV_ATOMIC_HCA;
	reply->base.device_cap_flags = IBV_DEVICE_RAW_IP_CSUM | IBV_DEVICE_UD_IP_CSUM;
	offloads->tso_caps = (struct mlx5_ib_tso_caps){ MOST_TSO_PAYLOAD, 1 << IBV_QPT_RAW_PACKET };
}

static void query_port(const struct command *command)
{
	const struct ib_uverbs_query_port *request = command->request;
	struct ib_uverbs_query_port_resp *reply = command->reply;

	reply->link_layer = request->port_num == ETHERNET_PORT ? IBV_LINK_LAYER_ETHERNET
							       : IBV_LINK_LAYER_INFINIBAND;
}

static void create_cq(const struct command *command, uint32_t completions)
{
	const struct mlx5_ib_create_cq *cq = command->driver_request;
	struct ib_uverbs_create_cq_resp *reply = command->reply;

	stub_kernel.cq = (struct ring){ pointer_from(cq->buf_addr), completions + 1, cq->cqe_size,
					pointer_from(cq->db_addr) };
	reply->cqe = completions;
}

/* The adapter ends the old ring with a marker, and goes on counting in the new one. */
static void resize_cq(const struct command *command)
{
	const struct ib_uverbs_resize_cq *request = command->request;
	const struct mlx5_ib_resize_cq *cq = command->driver_request;
	struct ib_uverbs_resize_cq_resp *reply = command->reply;
	alignas(struct mlx5_cqe64) uint8_t marker[LARGEST_CQE] = { 0 };

	cqe_fields(marker)->op_own = MLX5_CQE_RESIZE_CQ << 4;
	stub_kernel_write_cqe(marker);
	stub_kernel.cq.bytes = pointer_from(cq->buf_addr);
	stub_kernel.cq.entries = request->cqe + 1;
	reply->cqe = request->cqe;
}

static void create_qp(const struct command *command, uint32_t sges, uint32_t inline_bytes)
{
	const struct mlx5_ib_create_qp *qp = command->driver_request;
	struct ib_uverbs_create_qp_resp *reply = command->reply;
	uint64_t after_receives = qp->buf_addr + (qp->rq_wqe_count << qp->rq_wqe_shift);
	__be32 *records = pointer_from(qp->db_addr);

	stub_kernel.receive_ring = (struct ring){ pointer_from(qp->buf_addr), qp->rq_wqe_count,
						  1 << qp->rq_wqe_shift, &records[MLX5_RCV_DBR] };
	stub_kernel.send_ring =
		(struct ring){ pointer_from(qp->sq_buf_addr ?: after_receives), qp->sq_wqe_count,
			       MLX5_SEND_WQE_BB, &records[MLX5_SND_DBR] };
	stub_kernel.registers =
		file_contents + qp->bfreg_index * (size_t)getpagesize() + FIRST_REGISTER_OFFSET;
	stub_kernel.user_index = qp->uidx;
	reply->qpn = FIRST_QP_NUMBER + qps++;
	reply->max_send_sge = sges;
	reply->max_inline_data = inline_bytes;
}

static void create_srq(const struct command *command)
{
	const struct ib_uverbs_create_srq *request = command->request;
	const struct mlx5_ib_create_srq *srq = command->driver_request;

	stub_kernel.receive_ring = (struct ring){
		pointer_from(srq->buf_addr),
		request->max_wr + 1,
		ceil_power_of_two(request->max_sge + 1) * sizeof(struct mlx5_wqe_data_seg),
		pointer_from(srq->db_addr),
	};
}

static void run_command(uint32_t number, const struct command *command)
{
	const struct ib_uverbs_create_qp *qp = command->request;
	const struct ib_uverbs_ex_create_qp *qp_ex = command->request;

	switch (number) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		return get_context(command);
	case EXTENDED(QUERY_DEVICE):
		return query_device(command);
	case IB_USER_VERBS_CMD_QUERY_PORT:
		return query_port(command);
	case IB_USER_VERBS_CMD_CREATE_CQ:
		return create_cq(command,
				 ((const struct ib_uverbs_create_cq *)command->request)->cqe);
	case EXTENDED(CREATE_CQ):
		return create_cq(command,
				 ((const struct ib_uverbs_ex_create_cq *)command->request)->cqe);
	case IB_USER_VERBS_CMD_RESIZE_CQ:
		return resize_cq(command);
	case IB_USER_VERBS_CMD_CREATE_QP:
		return create_qp(command, qp->max_send_sge, qp->max_inline_data);
	case EXTENDED(CREATE_QP):
		return create_qp(command, qp_ex->max_send_sge, qp_ex->max_inline_data);
	case IB_USER_VERBS_CMD_CREATE_SRQ:
		return create_srq(command);
	}
}

/* One that is not there reads as empty. */
static const struct ib_uverbs_attr *attribute(struct ib_uverbs_ioctl_hdr *call, uint16_t id)
{
	static const struct ib_uverbs_attr empty;

	for (size_t i = 0; i < call->num_attrs; i++)
		if (call->attrs[i].attr_id == id)
			return &call->attrs[i];
	return &empty;
}

static const void *input(struct ib_uverbs_ioctl_hdr *call, uint16_t id)
{
	const struct ib_uverbs_attr *in = attribute(call, id);

	return in->len > sizeof(in->data) ? pointer_from(in->data) : &in->data;
}

/* A reply is all zero but for what the command sets. */
static void *output(struct ib_uverbs_ioctl_hdr *call, uint16_t id)
{
	const struct ib_uverbs_attr *out = attribute(call, id);

	return out->len ? memset(pointer_from(out->data), 0, out->len) : pointer_from(out->data);
}

static void allocate_doorbell_page(struct ib_uverbs_ioctl_hdr *call)
{
	uint32_t page = doorbell_pages++;

	*(uint64_t *)output(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET) = page * getpagesize();
	*(uint32_t *)output(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH) = getpagesize();
	*(uint32_t *)output(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID) = page;
}

/* Where a method is missing, libibverbs falls back to the command of the same meaning. */
static bool run_method(struct ib_uverbs_ioctl_hdr *call)
{
	if (call->object_id == MLX5_IB_OBJECT_UAR) {
		if (call->method_id == MLX5_IB_METHOD_UAR_OBJ_ALLOC)
			allocate_doorbell_page(call);
		return true;
	}
	if (call->object_id != UVERBS_OBJECT_DEVICE ||
	    call->method_id != UVERBS_METHOD_INVOKE_WRITE)
		return false;
	run_command(attribute(call, UVERBS_ATTR_WRITE_CMD)->data,
		    &(struct command){ input(call, UVERBS_ATTR_CORE_IN),
				       input(call, UVERBS_ATTR_UHW_IN),
				       output(call, UVERBS_ATTR_CORE_OUT),
				       output(call, UVERBS_ATTR_UHW_OUT) });
	return true;
}

static int ioctl_hook(int fd, unsigned long request, void *argument)
{
	if (request != RDMA_VERBS_IOCTL)
		return NEXT(ioctl)(fd, request, argument);
	if (run_method(argument))
		return 0;
	errno = EPROTONOSUPPORT;
	return -1;
}

/* The device has no node in /dev, so plain memory stands in for its file. */
static struct verbs_context *open_on_memory(struct ibv_device *device, int no_file, void *data)
{
	/* The library reads this in a device query, and further than we have declared it. */
	static struct verbs_sysfs_dev blank_description[2];
	struct verbs_device *described = container_of(device, struct verbs_device, device);
	int file = memfd_create("uverbs", MFD_CLOEXEC);
	struct verbs_context *context;

	(void)no_file;
	MUST(ftruncate(file, file_size()));
	file_contents = mmap(NULL, file_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (file_contents == MAP_FAILED)
		err(EXIT_FAILURE, "mapping the stub's file");
	doorbell_pages = 0;
	qps = 0;
	stub_kernel = (struct stub_kernel){
		.clock = (void *)(file_contents + file_size() - getpagesize()),
	};
	described->sysfs = blank_description;
	context = context_open(device, file, data);
	described->sysfs = NULL;
	return context;
}

struct ibv_context *stub_kernel_open(void)
{
	static const struct verbs_device_ops driver = { .alloc_context = open_on_memory };
	static struct verbs_device device = { .device.name = "stub",
					      .ops = &driver,
					      .refcount = 1 };
	const char *objection = verbs_library_objection();

	if (objection)
		errx(EXIT_FAILURE, "%s %s", verbs_library_name(), objection);
	return MUST_GET(ibv_open_device(&device.device));
}

void stub_kernel_close(struct ibv_context *context)
{
	MUST(ibv_close_device(context));
	MUST(munmap(file_contents, file_size()));
}

struct ibv_qp *create_out_of_order_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	return qp_create(context, attr, &(struct qp_options){ .out_of_order = true });
}

const char *data_path_name(void)
{
	return best_data_path()->name;
}

void stub_kernel_write_cqe(const uint8_t *entry)
{
	const struct ring *cq = &stub_kernel.cq;
	uint32_t position = stub_kernel.cqes_written++;
	struct mlx5_cqe64 *cqe = cqe_fields(memcpy(ring_entry(cq, position), entry, cq->stride));

	cqe->op_own = (cqe->op_own & ~MLX5_CQE_OWNER_MASK) | !!(position & cq->entries);
}
