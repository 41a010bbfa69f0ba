/* Opens a port of a device and proves which provider drives it. */
#include "support/adapter.h"

#include "support/must.h"

#include <dlfcn.h>
#include <limits.h>

enum {
	HOP_LIMIT = 64
};

static const struct {
	const char *name;
	const char *library_prefix;
} providers[] = {
	[PROVIDER_STOCK] = { "stock", "libmlx5.so" },
	[PROVIDER_OURS] = { "ours", "libmlxv" },
};

enum provider provider_named(const char *name)
{
	for (enum provider provider = 0; provider < ARRAY_LENGTH(providers); provider++)
		if (!strcmp(name, providers[provider].name))
			return provider;
	errx(EXIT_FAILURE, "the provider is 'stock' or 'ours', not '%s'", name);
}

const char *provider_name(enum provider provider)
{
	return providers[provider].name;
}

enum provider provider_of(struct ibv_context *context)
{
	char path[PATH_MAX];
	Dl_info library;

	if (!dladdr((void *)context->ops.post_send, &library))
		errx(EXIT_FAILURE, "no library holds the context's post_send");
	/* The stand-in is loaded under stock's name, so only the real file tells them apart. */
	MUST_GET(realpath(library.dli_fname, path));

	for (enum provider provider = 0; provider < ARRAY_LENGTH(providers); provider++) {
		const char *prefix = providers[provider].library_prefix;

		if (!strncmp(basename(path), prefix, strlen(prefix)))
			return provider;
	}
	errx(EXIT_FAILURE, "%s is driven by %s, which is neither stock nor ours",
	     ibv_get_device_name(context->device), path);
}

static struct ibv_context *open_device_named(const char *name)
{
	struct ibv_device **devices = MUST_GET(ibv_get_device_list(NULL));
	struct ibv_device **device = devices;
	struct ibv_context *context;

	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!*device)
		errx(EXIT_FAILURE, "there is no RDMA device named '%s'", name);
	context = MUST_GET(ibv_open_device(*device));
	ibv_free_device_list(devices);
	return context;
}

void adapter_open(struct adapter *adapter, const struct adapter_choice *choice)
{
	struct ibv_context *context = open_device_named(choice->device);

	if (provider_of(context) != choice->provider)
		errx(EXIT_FAILURE, "%s is driven by %s, not by %s", choice->device,
		     provider_name(provider_of(context)), provider_name(choice->provider));

	*adapter = (struct adapter){ .context = context, .port = choice->port };
	MUST(ibv_query_device_ex(context, NULL, &adapter->device_attr));
	MUST(ibv_query_port(context, adapter->port, &adapter->port_attr));
	if (adapter->port_attr.state != IBV_PORT_ACTIVE)
		errx(EXIT_FAILURE, "port %d of %s is not active", choice->port, choice->device);
	adapter_use_gid(adapter, choice->gid_index);
	adapter->pd = MUST_GET(ibv_alloc_pd(context));
}

void adapter_close(struct adapter *adapter)
{
	MUST(ibv_dealloc_pd(adapter->pd));
	MUST(ibv_close_device(adapter->context));
}

void adapter_use_gid(struct adapter *adapter, int gid_index)
{
	MUST(ibv_query_gid(adapter->context, adapter->port, gid_index, &adapter->gid));
	adapter->gid_index = gid_index;
}

bool adapter_is_ethernet(const struct adapter *adapter)
{
	return adapter->port_attr.link_layer == IBV_LINK_LAYER_ETHERNET;
}

struct ibv_ah_attr adapter_route(const struct adapter *from, const struct adapter *to)
{
	return (struct ibv_ah_attr){
		.dlid = to->port_attr.lid,
		.port_num = from->port,
		.is_global = adapter_is_ethernet(from),
		.grh = { .dgid = to->gid, .sgid_index = from->gid_index, .hop_limit = HOP_LIMIT },
	};
}
