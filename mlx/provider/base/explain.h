/*
 * One-line explanations on stderr. MLXV_LOG sets how many: off, errors (the default) or verbose.
 * Every place that explains is one cause, and speaks once in the life of the process.
 *
 * Code that runs under a queue's lock only notes its line. Whoever releases the lock tells it.
 */
#pragma once

#include <errno.h>

#include "mlx/provider/base/atomic.h"

enum log_level {
	LOG_OFF,
	LOG_ERRORS,
	LOG_VERBOSE, /* also refusals that callers use as probes, and what was opened */
};

extern INTERNAL _Atomic unsigned int notes_to_tell;

/* Keeps a line unless *told is set, and sets it. `told` may be null. */
COLD void note_line(enum log_level level, atomic_bool *told, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Writes the lines that any thread has noted. Returns `result`, and leaves errno alone. */
COLD int tell_notes(int result);

INLINE bool is_worth_noting(const atomic_bool *told)
{
	return unlikely(!atomic_load_explicit(told, memory_order_relaxed));
}

/* How a call ends that may have noted something. */
INLINE int after_telling(int result)
{
	return acquire_if(&notes_to_tell, ==, 0) ? result : tell_notes(result);
}

/* The same for a post. One that succeeds has noted nothing, and may be inside an open poll. */
INLINE int after_telling_why(int error)
{
	return unlikely(error) ? after_telling(error) : 0;
}

#define note(level, ...)                                      \
	__extension__({                                       \
		static atomic_bool told;                      \
		if (is_worth_noting(&told))                   \
			note_line(level, &told, __VA_ARGS__); \
	})
#define explain(...) (note(__VA_ARGS__), (void)after_telling(0))
#define say(...) (note_line(__VA_ARGS__), (void)after_telling(0))

/* These have the value of the error. */
#define invalid(...) (explain(LOG_ERRORS, __VA_ARGS__), EINVAL)
#define unsupported(...) (explain(LOG_VERBOSE, __VA_ARGS__), EOPNOTSUPP)
#define note_invalid(...) (note(LOG_ERRORS, __VA_ARGS__), EINVAL)
#define note_unsupported(...) (note(LOG_VERBOSE, __VA_ARGS__), EOPNOTSUPP)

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
