#include "mlx/provider/base/mark.h"

#define LOG_MARKS 10
#define MOST_PROBES 64

/* A hash table. None is given back: a hook on a thread's exit could allocate, in a signal handler.
 */
static struct mark marks[1 << LOG_MARKS];

struct mark *mark_of_this_thread(void)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uintptr_t thread = this_thread();
	size_t first = thread * golden_ratio >> (64 - LOG_MARKS);

	for (size_t i = first; i < first + MOST_PROBES; i++) {
		struct mark *mark = &marks[i % COUNT(marks)];
		uintptr_t found = mark->thread;

		if (found == thread)
			return mark;
		if (!found && atomic_compare_exchange_strong(&mark->thread, &found, thread)) {
			mark->word = thread;
			return mark;
		}
	}
	return NULL;
}
