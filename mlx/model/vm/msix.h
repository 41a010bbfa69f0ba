/* A function's MSI-X table: the bus write that stands for each interrupt vector. */
#ifndef SIM_VM_MSIX_H
#define SIM_VM_MSIX_H

#include "firmware/firmware.h"
#include "vm/qemu.h"

struct msix_entry {
	uint32_t address_low, address_high, data, control;
};

struct msix {
	const struct qemu *qemu;
	bool enabled; /* by the capability, and not masked there */
	uint32_t pending;
	union {
		struct msix_entry entries[INTERRUPT_VECTORS];
		uint32_t words[INTERRUPT_VECTORS * sizeof(struct msix_entry) / sizeof(uint32_t)];
	};
};

/* The table, with the pending bits straight after it. */
#define MSIX_PENDING_OFFSET (INTERRUPT_VECTORS * sizeof(struct msix_entry))

void msix_init(struct msix *msix, const struct qemu *qemu);
void msix_enable(struct msix *msix, bool enabled);
uint32_t msix_read(const struct msix *msix, unsigned int offset);
void msix_write(struct msix *msix, unsigned int offset, uint32_t value);
/* A masked vector stays pending until it is unmasked. */
void msix_raise(struct msix *msix, unsigned int vector);

#endif
