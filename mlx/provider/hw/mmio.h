/*
 * Every access to the adapter's own memory: doorbell pages, device memory and the clock. Each uses
 * the instruction that libmlx5 uses on that processor, and no other. A hypervisor that traps a page
 * has to emulate the instruction, and KVM knows few vector stores; and how well stores combine into
 * one bus write depends on their form. They are in assembly so that no compiler can widen, pair or
 * re-encode them.
 */
#pragma once

#include "mlx/provider/hw/wqe.h"

#define MMIO(type, address) (*(volatile __typeof__(type) *)pointer_from(address))

struct mmio_wqebb {
	uint8_t bytes[WQEBB_SIZE];
};

#if defined(__s390x__)
#include <sys/syscall.h>
#include <unistd.h>

/* Ordinary instructions cannot reach a PCI function here. The kernel can, on every model. */
#define STORE(address, bytes, size) syscall(SYS_s390_pci_mmio_write, address, bytes, size)
#define STORE_32(address, value) STORE(address, &(value), sizeof(value))
#define STORE_64 STORE_32
#define STORE_WQEBB(address, wqebb) STORE(address, wqebb, sizeof(struct mmio_wqebb))
#define LOAD_32(value, address) syscall(SYS_s390_pci_mmio_read, address, &(value), sizeof(value))

#elif defined(__x86_64__) || defined(__i386__)
#define STORE_32(address, value) \
	__asm__ volatile("movl %1, %0" : "=m"(MMIO(uint32_t, address)) : "r"(value))
#define LOAD_32(value, address) \
	__asm__ volatile("movl %1, %0" : "=r"(value) : "m"(MMIO(uint32_t, address)))
#if defined(__x86_64__)
#define STORE_64(address, value) \
	__asm__ volatile("movq %1, %0" : "=m"(MMIO(uint64_t, address)) : "r"(value))
#else
/* Without -msse the compiler keeps nothing in the register, and does not know its name. */
#ifdef __SSE__
#define SSE_SCRATCH "xmm0"
#else
#define SSE_SCRATCH
#endif
#define STORE_64(address, value)                                \
	__asm__ volatile("movlps %1, %%xmm0; movlps %%xmm0, %0" \
			 : "=m"(MMIO(uint64_t, address))        \
			 : "m"(value)                           \
			 : SSE_SCRATCH)
#endif

#elif defined(__aarch64__)
#define STORE_32(address, value) \
	__asm__ volatile("str %w1, %0" : "=Q"(MMIO(uint32_t, address)) : "r"(value))
#define STORE_64(address, value) \
	__asm__ volatile("str %x1, %0" : "=Q"(MMIO(uint64_t, address)) : "r"(value))
/* Loads between a WQEBB's stores keep them from combining on some cores, such as Grace's. */
#define STORE_WQEBB(address, wqebb)                                     \
	__asm__ volatile("ld4 {v0.2d-v3.2d}, %1; st4 {v0.2d-v3.2d}, %0" \
			 : "=Q"(MMIO(struct mmio_wqebb, address))       \
			 : "Q"(*(const struct mmio_wqebb *)(wqebb))     \
			 : "v0", "v1", "v2", "v3")
#define LOAD_32(value, address) \
	__asm__ volatile("ldr %w0, %1" : "=r"(value) : "Q"(MMIO(uint32_t, address)))

#elif defined(__powerpc64__)
#define STORE_32(address, value) \
	__asm__ volatile("stw %0, 0(%1)" ::"r"(value), "b"(address) : "memory")
#define STORE_64(address, value) \
	__asm__ volatile("std %0, 0(%1)" ::"r"(value), "b"(address) : "memory")
#define LOAD_32(value, address) \
	__asm__ volatile("lwz %0, 0(%1)" : "=r"(value) : "b"(address) : "memory")

#else
#error "no access to device memory is defined for this architecture"
#endif

/* These two keep the bytes in their order. */

INLINE uint32_t mmio_read32(uintptr_t address)
{
	uint32_t bytes = 0;

	LOAD_32(bytes, address);
	return bytes;
}

INLINE void mmio_write32(uintptr_t address, uint32_t bytes)
{
	STORE_32(address, bytes);
}

/* The adapter must see a doorbell as one store, also from a 32-bit program. */
INLINE void mmio_write64(uintptr_t address, __be64 value)
{
	STORE_64(address, value);
}

/* Whole and ascending, which memcpy would not promise. */
INLINE void mmio_write_wqebb(uintptr_t address, const union segment *wqebb)
{
#if defined(STORE_WQEBB)
	STORE_WQEBB(address, wqebb);
#else
	const uintptr_t *words = (const void *)wqebb;

#pragma GCC unroll 16
	for (size_t i = 0; i < WQEBB_SIZE / sizeof(*words); i++) {
#if UINTPTR_MAX == UINT32_MAX
		STORE_32(address + i * sizeof(*words), words[i]);
#else
		STORE_64(address + i * sizeof(*words), words[i]);
#endif
	}
#endif
}
