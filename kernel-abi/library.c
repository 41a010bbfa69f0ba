#include "kernel-abi/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const struct release releases[] = {
	/* first, last, public ABI, private ABI, context slots, QP builders */
	{ 39, 43, 14, 34, 0, 0 },
	{ 44, 44, 14, 34, 0, 1 },
	{ 45, 56, 14, 34, 0, 2 },
	{ 57, 58, 14, 57, 0, 2 },
	{ 59, 61, 15, 59, 3, 2 },
	{ 62, 63, 16, 59, 4, 2 },
	{ 64, 64, 17, 64, 6, 2 },
	{ 65, 65, 18, 65, 6, 2 },
};
/* clang-format on */

#define RELEASES (sizeof(releases) / sizeof(releases[0]))

/* We look well beyond the private ABIs that we know, to tell their users why we decline. */
#define LOWEST_PRIVATE_ABI 25
#define HIGHEST_PRIVATE_ABI 200

static struct library library;

static void *private_symbol(const char *name, unsigned int private_abi)
{
	char version[32];

	snprintf(version, sizeof(version), "IBVERBS_PRIVATE_%u", private_abi);
	return dlvsym(RTLD_DEFAULT, name, version);
}

static void *registrar(unsigned int private_abi)
{
	char name[40];

	snprintf(name, sizeof(name), "verbs_register_driver_%u", private_abi);
	return private_symbol(name, private_abi);
}

static unsigned int find_private_abi(void)
{
	for (unsigned int abi = LOWEST_PRIVATE_ABI; abi <= HIGHEST_PRIVATE_ABI; abi++)
		if (registrar(abi))
			return abi;
	return 0;
}

static const struct release *find_release(unsigned int public_abi)
{
	for (const struct release *known = releases; known < releases + RELEASES; known++)
		if (known->first <= library.number && library.number <= known->last &&
		    known->public_abi == public_abi && known->private_abi == library.private_abi)
			return known;
	return NULL;
}

/* Layouts have changed under one private ABI, so we go by libibverbs.so.1.PUBLIC.RELEASE.PATCH. */
static void identify(void)
{
	unsigned int public_abi;
	char path[PATH_MAX];
	Dl_info origin;

	strcpy(library.file_name, "libibverbs");
	library.private_abi = find_private_abi();
	if (!library.private_abi || !dladdr(registrar(library.private_abi), &origin) ||
	    !realpath(origin.dli_fname, path))
		return;
	snprintf(library.file_name, sizeof(library.file_name), "%s", basename(path));
	/* NOLINTNEXTLINE(cert-err34-c): no number of three digits overflows. */
	if (sscanf(library.file_name, "libibverbs.so.1.%3u.%3u", &public_abi, &library.number) == 2)
		library.release = find_release(public_abi);
}

const struct library *loaded_library(void)
{
	if (!library.file_name[0])
		identify();
	return &library;
}

void *library_private_symbol(const char *name)
{
	return private_symbol(name, loaded_library()->private_abi);
}

void *library_registrar(void)
{
	return registrar(loaded_library()->private_abi);
}

unsigned int oldest_known_release(void)
{
	return releases[0].first;
}

unsigned int newest_known_release(void)
{
	return releases[RELEASES - 1].last;
}
