/*
 * Preloaded into clients under qemu-s390x, which lacks the system calls that reach a PCI function.
 * The model's pages are ordinary memory.
 */
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/interpose.h"

#ifndef SYS_s390_pci_mmio_write /* so that every build can check this file */
#define SYS_s390_pci_mmio_write (-1)
#define SYS_s390_pci_mmio_read (-2)
#endif

enum {
	MOST_ARGUMENTS = 6
};

/* The model must never see half a doorbell. */
static long copy(uintptr_t to, uintptr_t from, size_t length)
{
	if (length == sizeof(uint32_t))
		*(volatile uint32_t *)to = *(const volatile uint32_t *)from;
	for (size_t i = 0; i < length / sizeof(uint64_t); i++)
		((volatile uint64_t *)to)[i] = ((const uint64_t *)from)[i];
	return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
long syscall(long number, ...)
{
	uintptr_t words[MOST_ARGUMENTS];
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < MOST_ARGUMENTS; i++)
		words[i] = va_arg(arguments, uintptr_t);
	va_end(arguments);
	if (number == SYS_s390_pci_mmio_write)
		return copy(words[0], words[1], words[2]);
	if (number == SYS_s390_pci_mmio_read)
		return copy(words[1], words[0], words[2]);
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
