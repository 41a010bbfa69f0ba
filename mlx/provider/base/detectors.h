/*
 * For programs that are built with a sanitizer, when we are not. ThreadSanitizer knows stock's
 * spinlocks and LeakSanitizer its tables, so a program that is clean there must be told of ours.
 */
#pragma once

#include "mlx/provider/base/sanitizer.h"

#define IF_PRESENT __attribute__((weak, visibility("default")))
IF_PRESENT void __tsan_acquire(void *object);
IF_PRESENT void __tsan_release(void *object);
IF_PRESENT void __lsan_register_root_region(const void *start, size_t size);
IF_PRESENT void __lsan_unregister_root_region(const void *start, size_t size);

INLINE bool has_race_detector(void)
{
#ifdef UNDER_THREAD_SANITIZER
	return false; /* it sees our atomics, and more edges would hide our own races */
#else
	return __tsan_acquire;
#endif
}

INLINE void detector_acquire(void *object)
{
	if (has_race_detector())
		__tsan_acquire(object);
}

INLINE void detector_release(void *object)
{
	if (has_race_detector())
		__tsan_release(object);
}

/* For a mapping that points to the heap. */
INLINE void detector_scan(const void *start, size_t size)
{
	if (__lsan_register_root_region)
		__lsan_register_root_region(start, size);
}

INLINE void detector_forget(const void *start, size_t size)
{
	if (__lsan_unregister_root_region)
		__lsan_unregister_root_region(start, size);
}
