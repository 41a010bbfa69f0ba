#include "mlx/provider/base/fence.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mlx/provider/base/settings.h"
#include "mlx/provider/base/wait.h"

/* Thousands of times longer than any processor keeps a store to itself. */
#define STORES_DRAINED (5 * MILLISECOND)

atomic_bool has_membarrier;

/* When the last free fence had taken effect. Zero while there are more to come. */
static _Atomic uint64_t drained_at;

static bool membarrier(int command)
{
	int saved_errno = errno;
	bool done = !syscall(SYS_membarrier, command, 0, 0);

	errno = saved_errno;
	return done;
}

static void set_up(void)
{
	has_membarrier =
		setting_biased_locks() && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
	drained_at = !has_membarrier;
}

void fence_setup(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
}

void fence_heavily(void)
{
	uint64_t unset = 0;

	if (!drained_at && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
		return;
	/*
	 * A sandbox may have forbidden the call since. No fence is free from now on, so the process
	 * waits once, for the stores of the threads that were passing one at this moment.
	 */
	if (!drained_at) {
		has_membarrier = false;
		atomic_compare_exchange_strong(&drained_at, &unset, time_now() + STORES_DRAINED);
	}
	WAIT_WHILE(time_now() < drained_at);
}
