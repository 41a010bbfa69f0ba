/* Waiting for another thread without sleeping, so that it never has to wake us. */
#pragma once

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "mlx/provider/base/compiler.h"

/* Some tens of microseconds. A thread that keeps us waiting for longer is probably not running. */
#define LOOKS_PER_ROUND 1024
#define PAUSES_PER_LOOK 2

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t time_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline void spin(unsigned int pauses)
{
	while (pauses--) {
#if defined(__x86_64__) || defined(__i386__)
		__builtin_ia32_pause();
#elif defined(__aarch64__)
		__asm__ volatile("isb");
#else
		atomic_signal_fence(memory_order_seq_cst);
#endif
	}
}

/* After each round of looks this offers the core, which the other thread may need. */
static inline void pause_after(unsigned int looks)
{
	int saved_errno = errno;

	if (looks && looks % LOOKS_PER_ROUND == 0)
		sched_yield();
	else
		spin(PAUSES_PER_LOOK);
	errno = saved_errno;
}

#define WAIT_WHILE(condition)                              \
	for (unsigned int looks = 0; (condition); looks++) \
	pause_after(looks)
