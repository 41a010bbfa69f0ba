#include "mlx/command/startup/neighbour.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* $ORIGIN would be the folder of a sanitizer's runtime, which makes the call for us. */
void *open_neighbour(const char *relative_path, int mode)
{
	char path[PATH_MAX];
	Dl_info own;

	if (!dladdr((void *)open_neighbour, &own))
		return NULL;
	snprintf(path, sizeof(path), "%.*s%s", (int)(basename(own.dli_fname) - own.dli_fname),
		 own.dli_fname, relative_path);
	return dlopen(path, mode);
}
