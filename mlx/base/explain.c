#include "mlx/base/explain.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>

#include "kernel-abi/helpers.h"

#define KIB 1024

static enum log_level chosen_level(void)
{
	static atomic_bool complained;
	const char *name = secure_getenv("MLXV_LOG");

	if (!name || !*name || !strcasecmp(name, "errors"))
		return LOG_ERRORS;
	if (!strcasecmp(name, "off") || !strcasecmp(name, "0"))
		return LOG_OFF;
	if (!strcasecmp(name, "verbose"))
		return LOG_VERBOSE;
	if (!atomic_exchange(&complained, true))
		fprintf(stderr, "mlxv: MLXV_LOG is \"%s\", not off, errors or verbose\n", name);
	return LOG_ERRORS;
}

void say(enum log_level level, atomic_bool *told, const char *format, ...)
{
	int saved_errno = errno;
	va_list arguments;
	char line[512];

	if ((told && atomic_load(told)) || level > chosen_level() ||
	    (told && atomic_exchange(told, true)))
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "mlxv: %s\n", line);
	errno = saved_errno;
}

int explain_pinning(int error, const char *what, size_t bytes)
{
	struct rlimit limit;

	/* With a limit of zero the kernel answers EPERM. */
	if ((error == ENOMEM || error == EPERM) && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		explain(LOG_ERRORS,
			"cannot pin %zu bytes for %s: this process may lock %llu KiB in all; raise that with `ulimit -l`, memlock in limits.conf, systemd's LimitMEMLOCK or docker's --ulimit memlock",
			bytes, what, (unsigned long long)limit.rlim_cur / KIB);
	return error;
}

int explain_mapping(int error, const char *what, size_t bytes)
{
	char most_mappings[24] = "?";

	/* Under mlockall, a mapping counts as locked memory. */
	if (error == EAGAIN)
		return explain_pinning(ENOMEM, what, bytes);
	if (error != ENOMEM)
		return error;
	ibv_read_sysfs_file("/proc/sys/vm", "max_map_count", most_mappings, sizeof(most_mappings));
	explain(LOG_ERRORS,
		"cannot map %zu bytes for %s: the process is out of address space (`ulimit -v`) or has its %s mappings (sysctl vm.max_map_count)",
		bytes, what, most_mappings);
	return error;
}
