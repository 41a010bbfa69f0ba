/*
 * One-line explanations on stderr. MLXV_LOG sets how many: off, errors (the default) or verbose.
 * Every place that explains is one cause, and speaks once in the life of the process.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>

#include "mlx/base/compiler.h"

enum log_level {
	LOG_OFF,
	LOG_ERRORS,
	LOG_VERBOSE, /* also refusals that callers use as probes, and what was opened */
};

/* Prints the line unless *told is set, and sets it. `told` may be null. Leaves errno alone. */
COLD void say(enum log_level level, atomic_bool *told, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#define explain(level, ...)                     \
	__extension__({                         \
		static atomic_bool told;        \
		say(level, &told, __VA_ARGS__); \
	})

/* These explain, and have the value of the error. */
#define invalid(...) (explain(LOG_ERRORS, __VA_ARGS__), EINVAL)
#define unsupported(...) (explain(LOG_VERBOSE, __VA_ARGS__), EOPNOTSUPP)

/* Says what limit may lie behind a failure to pin `bytes` for `what`. Returns the error. */
COLD int explain_pinning(int error, const char *what, size_t bytes);
/* The same for a failed mmap. */
COLD int explain_mapping(int error, const char *what, size_t bytes);

/* How a verb that returns an object fails. */
static inline void *null_with_errno(int error)
{
	errno = error;
	return NULL;
}
