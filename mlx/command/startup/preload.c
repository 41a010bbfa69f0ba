/*
 * The library that `mlxv run` puts in every process. It needs only libc, so a program gets the
 * libibverbs and the libmlx5 that it would get without us, when it would get them.
 *
 * The first provider to register gets the device, and stock registers as soon as it is loaded. So
 * we stand in front of libibverbs' registrar, and let the usher act before stock's call goes on.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#include "mlx/command/startup/neighbour.h"
#include "mlx/command/startup/usher.h"

const char mlxv_preloaded;

/* Never closed: we keep libibverbs loaded, and it keeps a pointer into each provider. */
static void *library_holding(const void *address)
{
	Dl_info origin;

	return dladdr(address, &origin) ? dlopen(origin.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* A Python wheel may bring a libibverbs under another name, which our libraries cannot link to. */
static bool has_usual_libibverbs(void *provider)
{
	void *usual = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);

	return usual && dlsym(usual, "ibv_open_device") == dlsym(provider, "ibv_open_device");
}

static void call_usher(void *stock)
{
	void *usher = open_neighbour(USHER_SONAME, RTLD_NOW);
	__typeof__(mlxv_usher_meet) *meet = usher ? dlsym(usher, "mlxv_usher_meet") : NULL;

	if (meet)
		meet(stock);
}

static void register_provider(const char *registrar_name, const void *driver)
{
	int saved_errno = errno;
	void *provider = library_holding(driver);
	void (*registrar)(const void *) = dlsym(RTLD_NEXT, registrar_name);

	if (provider && dlsym(provider, FIRST_DIRECT_VERB) && has_usual_libibverbs(provider))
		call_usher(provider);
	/* A libibverbs loaded with RTLD_LOCAL is only among the provider's own libraries. */
	if (provider && !registrar)
		registrar = dlsym(provider, registrar_name);
	if (registrar)
		registrar(driver);
	dlerror(); /* or the program would take our failed look-ups for its own */
	errno = saved_errno;
}

/* These have no symbol version, so our own libraries, which use dlvsym, pass them by. */
#define REGISTRAR(abi)                                                 \
	EXPORTED void verbs_register_driver_##abi(const void *driver); \
	void verbs_register_driver_##abi(const void *driver)           \
	{                                                              \
		register_provider(__func__, driver);                   \
	}
#include "registrars.inc"
