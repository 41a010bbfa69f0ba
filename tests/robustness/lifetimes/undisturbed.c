/* For the programs in which nothing is made to fail, so that every attempt must succeed. */
#include "story.h"

void attempt_begins(void)
{
}

bool attempt_ended(int error, const char *call)
{
	if (error)
		errx(EXIT_FAILURE, "%s: %s", call, strerror(error));
	return false;
}
