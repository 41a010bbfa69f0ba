/* The guest's RAM: a memory file that QEMU and the model both map. Using it is DMA. */
#ifndef SIM_VM_RAM_H
#define SIM_VM_RAM_H

#include "engine/memory.h"

/* Little enough to lie below the PCI hole, so that a bus address is an offset in the file. */
#define RAM_BYTES (UINT64_C(2) << 30)

struct ram {
	struct memory memory;
	int fd;
	uint8_t *bytes;
};

void ram_init(struct ram *ram);
void ram_release(struct ram *ram);

#endif
