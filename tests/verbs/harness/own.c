/* The stack of objects that the running thread owns. */
#include "harness/own.h"

struct owned {
	void *object;
	destructor destroy;
	const char *origin;
	struct owned *older;
};

static _Thread_local struct owned *newest;

void *own(void *object, destructor destroy, const char *origin)
{
	struct owned *owned = MUST_GET(malloc(sizeof(*owned)));

	*owned = (struct owned){ object, destroy, origin, newest };
	newest = owned;
	return object;
}

void release(void *object)
{
	struct owned **place = &newest, *owned;
	int error;

	while (*place && (*place)->object != object)
		place = &(*place)->older;
	owned = MUST_GET(*place);
	error = owned->destroy(object);
	if (error)
		errx(EXIT_FAILURE, "destroying the result of %s: %s", owned->origin,
		     strerror(error < 0 ? errno : error));
	*place = owned->older;
	free(owned);
}

void release_all(void)
{
	while (newest)
		release(newest->object);
}

int release_memory(void *memory)
{
	free(memory);
	return 0;
}

int release_buffer(struct buffer *buffer)
{
	buffer_destroy(buffer);
	return 0;
}
