/*
 * Uses of an atomic variable that take one instruction on x86-64, but get it from the compiler only
 * if they are written as plain accesses. Each is one aligned access after a compiler barrier, whose
 * value is used once, so the compiler has no occasion to split, repeat or drop it.
 */
#pragma once

#include <stdatomic.h>

#include "mlx/provider/base/sanitizer.h"

#if defined(__x86_64__) && !defined(__CHECKER__) && !defined(UNDER_THREAD_SANITIZER)

#define PLAIN(object) (*(__typeof__((void)0, *(object)) *)(object))
#define compiler_barrier() atomic_signal_fence(memory_order_seq_cst)

/* Compares an atomic, as in acquire_if(&count, >, 0). If that holds, the load was an acquire. */
#define acquire_if(object, relation, value) \
	(compiler_barrier(), likely(PLAIN(object) relation(value)) && (compiler_barrier(), true))

/* Changes an atomic, with release order. Only one thread at a time may. */
#define update_alone(object, operator, value) \
	(compiler_barrier(), (void)(PLAIN(object) = PLAIN(object) operator(value)))

#else

#define acquire_if(object, relation, value) \
	likely(atomic_load_explicit(object, memory_order_acquire) relation(value))
#define update_alone(object, operator, value)                                                     \
	atomic_store_explicit(object,                                                             \
			      atomic_load_explicit(object, memory_order_relaxed) operator(value), \
			      memory_order_release)

#endif

#define count_up(object) update_alone(object, +, 1)
#define keep_bits(object, mask) update_alone(object, &, mask)
