/* A mark is where a thread that owns locks shows others which one it is taking. */
#pragma once

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "mlx/provider/base/compiler.h"

/* Only its thread writes to a mark. A later thread at the same address inherits it. */
struct mark {
	/* The thread, or while that takes a lock as its owner, the lock. */
	alignas(CACHE_LINE) _Atomic uintptr_t word;
	/* Always zero. A lock that points here says whose it was, and lets no owner in. */
	_Atomic uintptr_t revoked;
	_Atomic uintptr_t thread;
};

/* Null if none is left. A signal handler may call it. */
struct mark *mark_of_this_thread(void);

INLINE struct mark *mark_around(const _Atomic uintptr_t *member)
{
	return pointer_from((uintptr_t)member & -(uintptr_t)alignof(struct mark));
}

/* An address that no other living thread has. It needs no thread-local storage. */
INLINE uintptr_t this_thread(void)
{
	uintptr_t thread;

#if defined(__x86_64__) && defined(__LP64__)
	__asm__ volatile("mov %%fs:0, %0" : "=r"(thread));
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, tpidr_el0" : "=r"(thread));
#else
	thread = (uintptr_t)pthread_self();
#endif
	return thread;
}
