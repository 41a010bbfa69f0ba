/*
 * Checks for calls that a test cannot go on without. On failure they name the call and the error,
 * and end the process.
 */
#pragma once

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For a call that returns zero, an errno value, or -1 with errno set. */
#define MUST(call) must_succeed((call), #call, __FILE__, __LINE__)

/* For a call that returns an object, or NULL with errno set. Yields the object. */
#define MUST_GET(call) ((__typeof__(call))must_exist((call), #call, __FILE__, __LINE__))

static inline void must_succeed(int result, const char *call, const char *file, int line)
{
	if (result)
		errx(EXIT_FAILURE, "%s:%d: %s: %s", file, line, call,
		     strerror(result < 0 ? errno : result));
}

static inline void *must_exist(void *object, const char *call, const char *file, int line)
{
	if (!object)
		err(EXIT_FAILURE, "%s:%d: %s", file, line, call);
	return object;
}
