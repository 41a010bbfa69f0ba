/* Protection domains and XRC domains. */
#include <fcntl.h>

#include "uverbs/call.h"
#include "uverbs/objects.h"

struct xrc_domain {
	struct object object;
	dev_t file_system;
	ino_t inode;
};

static void release_pd(struct object *pd)
{
	if (pd->number)
		table_remove(&pd->device->adapter->pds, pd->number);
}

const struct object_type pd_type = {
	.size = sizeof(struct object),
	.release = release_pd,
};

static int allocate_pd(struct call *call)
{
	struct object *pd = call_create(call, &pd_type);

	if (!table_add(&call->adapter->pds, pd, &pd->number))
		return ENOMEM;
	call_respond(call, &(struct ib_uverbs_alloc_pd_resp){ .pd_handle = pd->handle });
	call_driver_respond(call, &(struct mlx5_ib_alloc_pd_resp){ .pdn = pd->number });
	return 0;
}

static int query_pd(struct call *call)
{
	const struct object *pd = call_referent(call, MLX5_IB_ATTR_QUERY_PD_HANDLE);

	call_output_number(call, MLX5_IB_ATTR_QUERY_PD_RESP_PDN, pd->number);
	return 0;
}

static void release_xrc_domain(struct object *domain)
{
	g_ptr_array_remove_fast(domain->device->xrc_domains, domain);
	if (domain->number)
		table_remove(&domain->device->adapter->xrcds, domain->number);
}

static const struct object_type xrc_domain_type = {
	.size = sizeof(struct xrc_domain),
	.release = release_xrc_domain,
};
const struct object_type xrcd_type = { .size = sizeof(struct xrcd_object) };

static struct xrc_domain *find_domain(const struct device *device, const struct stat *status)
{
	for (unsigned int i = 0; i < device->xrc_domains->len; i++) {
		struct xrc_domain *domain = device->xrc_domains->pdata[i];

		if (domain->file_system == status->st_dev && domain->inode == status->st_ino)
			return domain;
	}
	return NULL;
}

static int open_xrcd(struct call *call)
{
	const struct ib_uverbs_open_xrcd *request = call_request(call);
	bool named = (int32_t)request->fd != -1;
	struct xrc_domain *domain = NULL;
	struct stat status = { 0 };
	struct xrcd_object *xrcd;

	if (named) {
		if (!process_stat_fd(call->caller, request->fd, &status))
			return EBADF;
		domain = find_domain(call->device, &status);
		if (!domain && !(request->oflags & O_CREAT))
			return EAGAIN;
		if (domain && (request->oflags & O_EXCL))
			return EINVAL;
	}
	if (!domain) {
		domain = object_create(call->device, &xrc_domain_type);
		domain->file_system = status.st_dev;
		domain->inode = status.st_ino;
		table_add(&call->adapter->xrcds, domain, &domain->object.number);
		if (named)
			g_ptr_array_add(call->device->xrc_domains, domain);
	}
	xrcd = call_create(call, &xrcd_type);
	xrcd->domain = &domain->object;
	xrcd->object.number = domain->object.number;
	object_use(&xrcd->object, domain);
	call_respond(call,
		     &(struct ib_uverbs_open_xrcd_resp){ .xrcd_handle = xrcd->object.handle });
	return xrcd->object.number ? 0 : ENOMEM;
}

static const struct method methods[] = {
	{ "PD_DESTROY",
	  UVERBS_OBJECT_PD,
	  UVERBS_METHOD_PD_DESTROY,
	  call_destroy,
	  {
		  OBJECT(UVERBS_ATTR_DESTROY_PD_HANDLE, REQUIRED, pd_type),
	  } },
	{ "PD_QUERY",
	  UVERBS_OBJECT_PD,
	  MLX5_IB_METHOD_PD_QUERY,
	  query_pd,
	  {
		  OBJECT(MLX5_IB_ATTR_QUERY_PD_HANDLE, REQUIRED, pd_type),
		  OUT(MLX5_IB_ATTR_QUERY_PD_RESP_PDN, REQUIRED, EXACTLY(uint32_t)),
	  } },
	{ "XRCD_DESTROY",
	  UVERBS_OBJECT_XRCD,
	  UVERBS_METHOD_XRCD_DESTROY,
	  call_destroy,
	  {
		  OBJECT(UVERBS_ATTR_DESTROY_XRCD_HANDLE, REQUIRED, xrcd_type),
	  } },
	{ 0 },
};

static const struct write_command writes[] = {
	{ "ALLOC_PD", IB_USER_VERBS_CMD_ALLOC_PD, allocate_pd, NULL, NULL,
	  sizeof(struct ib_uverbs_alloc_pd), sizeof(struct ib_uverbs_alloc_pd_resp) },
	{ "OPEN_XRCD", IB_USER_VERBS_CMD_OPEN_XRCD, open_xrcd, &open_xrcd_layout, NULL,
	  sizeof(struct ib_uverbs_open_xrcd), sizeof(struct ib_uverbs_open_xrcd_resp) },
	{ 0 },
};

const struct command_set domain_commands = { methods, writes };
