/* Stories of contexts and domains. */
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

#include "props.h"

DEFINE_DESTRUCTOR(unimport_pd, ibv_unimport_pd)
DEFINE_DESTRUCTOR(unimport_mr, ibv_unimport_mr)
DEFINE_DESTRUCTOR(unimport_dm, ibv_unimport_dm)

/* A caller's struct ends wherever its release's did. */
static void query_as_an_older_program(struct ibv_context *context)
{
	const size_t known = offsetof(struct ibv_device_attr_ex, tso_caps);
	struct ibv_device_attr_ex *attr = OWN(malloc(sizeof(*attr)));

	MUST(verbs_get_ctx(context)->query_device_ex(context, NULL, attr, known));
	(void)VALGRIND_CHECK_MEM_IS_DEFINED(attr, known);
	expect_undefined((uint8_t *)attr + known, sizeof(*attr) - known);
}

static void opening(struct adapter *adapter)
{
	struct ibv_context *context = CREATE(ibv_open_device(adapter->context->device));
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	struct ibv_device_attr_ex device;
	struct ibv_port_attr port;

	CREATE(ibv_alloc_pd(context));
	MUST(ibv_query_device_ex(context, NULL, &device));
	EXPECT_DEFINED(device);
	query_as_an_older_program(context);
	MUST(ibv_query_port(context, adapter->port, &port));
	EXPECT_DEFINED(port);
	ATTEMPT(ibv_query_rt_values_ex(context, &values));
	EXPECT_DEFINED(values.raw_clock);
}

/* Once the provider has been handed the file, a failure closes it. Before that it does not. */
static struct ibv_context *import_device(const struct ibv_context *original)
{
	int file = dup(original->cmd_fd);
	struct ibv_context *context = ibv_import_device(file);
	int error = errno;

	if (!context && fcntl(file, F_GETFD) >= 0)
		MUST(close(file));
	errno = error;
	return context;
}

static void importing(struct adapter *adapter)
{
	struct ibv_alloc_dm_attr size = { .length = BUFFER_SIZE };
	struct ibv_dm *dm = OWN(ibv_alloc_dm(adapter->context, &size));
	struct buffer *buffer = new_buffer(adapter);
	struct ibv_context *context = CREATE(import_device(adapter->context));
	struct ibv_pd *pd = CREATE_WITH(ibv_import_pd(context, adapter->pd->handle), unimport_pd);

	EXPECT_DEFINED(CREATE_WITH(ibv_import_mr(pd, buffer->mr->handle), unimport_mr)->lkey);
	CREATE_WITH(ibv_import_dm(context, dm->handle), unimport_dm);
}

static void thread_domain(struct adapter *adapter)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = adapter->pd,
		.td = CREATE(ibv_alloc_td(adapter->context, &(struct ibv_td_init_attr){ 0 })),
	};
	struct ibv_pd *domain = CREATE(ibv_alloc_parent_domain(adapter->context, &attr));
	struct ibv_cq *cq = new_cq(adapter);

	send_to_self(adapter, new_looped_qp(adapter, qp_attributes(domain, IBV_QPT_RC, cq)));
	expect_completions(cq, 2);
}

static void *allocate(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
		      uint64_t resource)
{
	void *memory;

	(void)pd, (void)context;
	if (posix_memalign(&memory, alignment, size))
		return NULL;
	/* memcheck cannot see the adapter write, and the caller's ring is the caller's to clear. */
	return resource == MLX5DV_RES_TYPE_CQ ? memset(memory, 0, size) : memory;
}

static void deallocate(struct ibv_pd *pd, void *context, void *memory, uint64_t resource)
{
	(void)pd, (void)context, (void)resource;
	free(memory);
}

static void callers_allocator(struct adapter *adapter)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = adapter->pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
		.alloc = allocate,
		.free = deallocate,
	};
	struct ibv_pd *domain = CREATE(ibv_alloc_parent_domain(adapter->context, &attr));
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = DEPTH,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = domain,
	};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(CREATE(ibv_create_cq_ex(adapter->context, &cq_attr)));
	struct ibv_qp_init_attr_ex qp_attr = qp_attributes(domain, IBV_QPT_RC, cq);

	qp_attr.srq = CREATE(
		ibv_create_srq(domain, &(struct ibv_srq_init_attr){ .attr = { DEPTH, 1, 0 } }));
	send_to_self(adapter, new_looped_qp(adapter, qp_attr));
	ATTEMPT(ibv_resize_cq(cq, 2 * DEPTH));
	expect_completions(cq, 2);
}

const struct story device_stories[] = {
	STORY(opening, ANY_LINK),
	STORY(importing, ANY_LINK),
	STORY(thread_domain, ANY_LINK),
	STORY(callers_allocator, ANY_LINK),
	{ 0 },
};
