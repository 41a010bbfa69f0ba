/*
 * Ordering between us and the adapter. Each barrier is named for what it orders. Rings and records
 * are ordinary cached memory; doorbell pages are write-combining or uncached.
 */
#pragma once

#include "mlx/provider/base/compiler.h"

#if defined(__x86_64__) || defined(__i386__)
/* Cached loads and stores already keep their order. Write-combining stores do not. */
#define STORES_BEFORE_STORES ""
#define LOADS_BEFORE_ACCESSES ""
#define DRAIN_STORES "sfence"
#elif defined(__aarch64__)
/* Outer shareable, since the observer is a device. */
#define STORES_BEFORE_STORES "dmb oshst"
#define LOADS_BEFORE_ACCESSES "dmb oshld"
#define DRAIN_STORES "dsb st"
#elif defined(__powerpc64__)
#define STORES_BEFORE_STORES "sync"
#define LOADS_BEFORE_ACCESSES "lwsync"
#define DRAIN_STORES "sync"
#elif defined(__s390x__)
#include <sys/auxv.h>
#define STORES_BEFORE_STORES ""
#define LOADS_BEFORE_ACCESSES ""
#define DRAIN_STORES ""
#else
#error "no DMA ordering is defined for this architecture"
#endif

/* The adapter may fetch a WQE as soon as the record counts it, without waiting for a doorbell. */
INLINE void order_wqes_before_dbrec(void)
{
	__asm__ volatile(STORES_BEFORE_STORES ::: "memory");
}

/* A doorbell sends the adapter to the record, which must be there by then. */
INLINE void order_dbrec_before_doorbell(void)
{
	__asm__ volatile(DRAIN_STORES ::: "memory");
}

/* Empties this core's write-combining buffers, so that the next doorbell cannot overtake. */
INLINE void flush_doorbell(void)
{
#if defined(__s390x__)
	/* Only models with the newer PCI instructions combine stores. This one is PCIWB. */
	if (getauxval(AT_HWCAP) & HWCAP_S390_PCI_MIO)
		__asm__ volatile(".insn rre, 0xb9d50000, 0, 0" ::: "memory");
#endif
	__asm__ volatile(DRAIN_STORES ::: "memory");
}

/* The adapter writes a CQE's owner byte last. */
INLINE void order_owner_before_cqe(void)
{
	__asm__ volatile(LOADS_BEFORE_ACCESSES ::: "memory");
}

/* The adapter may overwrite a CQE as soon as the record gives it back. */
INLINE void order_cqes_before_dbrec(void)
{
	__asm__ volatile(LOADS_BEFORE_ACCESSES ::: "memory");
}

/* A store of ours into a CQ's ring must not land on the CQE that the adapter puts there next. */
INLINE void order_cq_stores_before_dbrec(void)
{
	__asm__ volatile(STORES_BEFORE_STORES ::: "memory");
}

/* The clock page is good only if its version, read afterwards, has not moved. */
INLINE void order_clock_before_version(void)
{
	__asm__ volatile(LOADS_BEFORE_ACCESSES ::: "memory");
}
