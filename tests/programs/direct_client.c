/*
 * direct-client [LIBMLX5 [LATE]]: tries some direct verbs on every device, and says how many there
 * were. Built with LINKED it links to them. Otherwise it loads LIBMLX5 as NCCL does: before it
 * lists the devices or, given LATE, after.
 */
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <stdio.h>

#include "support/must.h"

#ifdef LINKED
#define DIRECT(name, version) name
#else
#define DIRECT(name, version) ((__typeof__(name) *)MUST_GET(dlvsym(libmlx5, #name, version)))
#endif

static void *libmlx5;

/* In a table, as DPDK keeps them, the address is a relocation of another kind than a call's. */
static bool (*volatile is_supported)(struct ibv_device *)
#ifdef LINKED
	= mlx5dv_is_supported
#endif
	;

static void load(const char *name)
{
	libmlx5 = MUST_GET(dlopen(name, RTLD_NOW));
	is_supported = DIRECT(mlx5dv_is_supported, "MLX5_1.8");
}

static void try_device(struct ibv_device *device)
{
	struct mlx5dv_context_attr attr = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };
	struct mlx5dv_context capabilities = { 0 };
	struct ibv_context *context;
	struct mlx5dv_devx_uar *uar;

	MUST(!is_supported(device));
	context = MUST_GET(DIRECT(mlx5dv_open_device, "MLX5_1.7")(device, &attr));
	MUST(DIRECT(mlx5dv_query_device, "MLX5_1.0")(context, &capabilities));
	uar = MUST_GET(
		DIRECT(mlx5dv_devx_alloc_uar, "MLX5_1.7")(context, MLX5DV_UAR_ALLOC_TYPE_NC));
	DIRECT(mlx5dv_devx_free_uar, "MLX5_1.7")(uar);
	MUST(ibv_close_device(context));
}

int main(int argc, char **argv)
{
	struct ibv_device **devices;
	int count = 0;

	if (argc == 2)
		load(argv[1]);
	devices = ibv_get_device_list(&count);
	if (argc == 3)
		load(argv[1]);
	for (int i = 0; i < count; i++)
		try_device(devices[i]);
	if (devices)
		ibv_free_device_list(devices);
	printf("direct verbs work on %d devices\n", count);
	return EXIT_SUCCESS;
}
