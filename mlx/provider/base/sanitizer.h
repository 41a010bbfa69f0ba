/*
 * Two things that ThreadSanitizer cannot see for itself. Without it, these cost nothing.
 *
 * What a poster wrote is safe for a poller to read once the adapter has completed it. And a
 * SPECULATIVE function reads without a lock, for a caller that checks afterwards that it could.
 * Racing reads are the same, in the C library.
 */
#pragma once

#include "mlx/provider/base/compiler.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#elif defined(__SANITIZE_THREAD__)
#define UNDER_THREAD_SANITIZER
#endif

#ifdef UNDER_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define passes_to_adapter(object) __tsan_release((void *)(object))
#define returns_from_adapter(object) ((object) ? __tsan_acquire((void *)(object)) : (void)0)
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
#define begin_racing_reads() AnnotateIgnoreReadsBegin(__FILE__, __LINE__)
#define end_racing_reads() AnnotateIgnoreReadsEnd(__FILE__, __LINE__)
#define SPECULATIVE static __attribute__((noinline, unused, no_sanitize("thread")))
#else
#define passes_to_adapter(object) ((void)(object))
#define returns_from_adapter(object) ((void)(object))
#define begin_racing_reads() ((void)0)
#define end_racing_reads() ((void)0)
#define SPECULATIVE INLINE
#endif
