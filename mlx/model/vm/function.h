/* An adapter as a PCI function: its configuration space, and the one BAR behind it. */
#ifndef SIM_VM_FUNCTION_H
#define SIM_VM_FUNCTION_H

#include <linux/pci_regs.h>

#include "vm/init_segment.h"
#include "vm/msix.h"

struct function {
	struct host host;
	struct firmware firmware;
	struct init_segment init_segment;
	struct msix msix;
	uint8_t config[PCI_CFG_SPACE_SIZE];
	uint8_t writable[PCI_CFG_SPACE_SIZE]; /* which bits of `config` are */
};

/* One load or store. The value is the bytes of the bus, as a little-endian number. */
struct access {
	uint64_t address;
	unsigned int size;
	uint64_t value;
};

void function_init(struct function *function, struct adapter *adapter, struct memory *ram,
		   const struct qemu *qemu);
void function_release(struct function *function);

uint64_t function_read_config(const struct function *function, const struct access *load);
void function_write_config(struct function *function, const struct access *store);
uint64_t function_read_bar(struct function *function, const struct access *load);
void function_write_bar(struct function *function, const struct access *store);

#endif
