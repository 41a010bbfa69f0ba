#include "mlx/provider/base/explain.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "kernel-abi/helpers.h"
#include "mlx/provider/base/detectors.h"
#include "mlx/provider/base/stderr.h"

#define KIB 1024
#define PREFIX "mlxv: "
#define MOST_NOTES 16
#define LINE_SIZE 512

/* Each mask has a bit for each line. They take no lock, since signal handlers come here too. */
static char lines[MOST_NOTES][LINE_SIZE];
static _Atomic unsigned int lines_taken;
_Atomic unsigned int notes_to_tell;

/* Returns MOST_NOTES if all are taken. */
static unsigned int take_line(void)
{
	unsigned int index = 0;

	while (index < MOST_NOTES && atomic_fetch_or(&lines_taken, 1U << index) & 1U << index)
		index++;
	return index;
}

static __attribute__((format(printf, 2, 0))) void keep_line(atomic_bool *told, const char *format,
							    va_list arguments)
{
	unsigned int index;

	if (told && atomic_exchange(told, true))
		return;
	index = take_line();
	if (index == MOST_NOTES) {
		/* It is told when it next happens. */
		if (told)
			*told = false;
		return;
	}
	detector_acquire(lines);
	vsnprintf(stpcpy(lines[index], PREFIX), LINE_SIZE - sizeof(PREFIX), format, arguments);
	memcpy(strchr(lines[index], 0), "\n", sizeof("\n"));
	detector_release(lines);
	notes_to_tell |= 1U << index;
}

static __attribute__((format(printf, 1, 2))) void complain_once(const char *format, ...)
{
	static atomic_bool told;
	va_list arguments;

	va_start(arguments, format);
	keep_line(&told, format, arguments);
	va_end(arguments);
}

static enum log_level chosen_level(void)
{
	const char *name = secure_getenv("MLXV_LOG");

	if (!name || !*name || !strcasecmp(name, "errors"))
		return LOG_ERRORS;
	if (!strcasecmp(name, "off") || !strcasecmp(name, "0"))
		return LOG_OFF;
	if (!strcasecmp(name, "verbose"))
		return LOG_VERBOSE;
	complain_once("MLXV_LOG is \"%s\", not off, errors or verbose", name);
	return LOG_ERRORS;
}

void note_line(enum log_level level, atomic_bool *told, const char *format, ...)
{
	va_list arguments;

	if (level > chosen_level()) {
		/* An error may recur on the data path, where it must not read the setting again. */
		if (told && level == LOG_ERRORS)
			*told = true;
		return;
	}
	va_start(arguments, format);
	keep_line(told, format, arguments);
	va_end(arguments);
}

int tell_notes(int result)
{
	unsigned int notes = atomic_exchange(&notes_to_tell, 0);

	detector_acquire(lines);
	for (unsigned int index = 0; index < MOST_NOTES; index++)
		if (notes & 1U << index)
			stderr_write(lines[index], strlen(lines[index]));
	detector_release(lines);
	lines_taken &= ~notes;
	return result;
}

/* Many programs give up at the first error completion, without ending their poll. */
static __attribute__((destructor)) void tell_last_notes(void)
{
	after_telling(0);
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
	int cancel_state;

	/* Under mlockall, a mapping counts as locked memory. */
	if (error == EAGAIN)
		return explain_pinning(ENOMEM, what, bytes);
	if (error != ENOMEM)
		return error;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	ibv_read_sysfs_file("/proc/sys/vm", "max_map_count", most_mappings, sizeof(most_mappings));
	pthread_setcancelstate(cancel_state, NULL);
	explain(LOG_ERRORS,
		"cannot map %zu bytes for %s: the process is out of address space (`ulimit -v`) or has its %s mappings (sysctl vm.max_map_count)",
		bytes, what, most_mappings);
	return error;
}
