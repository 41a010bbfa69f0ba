/*
 * Loads libmlx5 only after it has opened a device, as NCCL does. It prints who has the device, and
 * what that libmlx5 then makes of it.
 */
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <stdio.h>

#include "support/adapter.h"
#include "support/must.h"

#define FIND(library, name) ((__typeof__(name) *)MUST_GET(dlsym(library, #name)))

int main(void)
{
	struct ibv_device **devices = MUST_GET(ibv_get_device_list(NULL));
	struct ibv_context *context = MUST_GET(ibv_open_device(MUST_GET(devices[0])));
	void *libmlx5 = MUST_GET(dlopen("libmlx5.so", RTLD_NOW));
	struct mlx5dv_context attributes = { 0 };
	bool supported = FIND(libmlx5, mlx5dv_is_supported)(devices[0]);
	int error = FIND(libmlx5, mlx5dv_query_device)(context, &attributes);

	printf("%s, %s, %s\n", provider_name(provider_of(context)),
	       supported ? "supported" : "not supported", strerror(error));
	MUST(ibv_close_device(context));
	ibv_free_device_list(devices);
	return EXIT_SUCCESS;
}
