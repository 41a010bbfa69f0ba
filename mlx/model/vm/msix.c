/* Keeps the MSI-X table, and sends the interrupts that are pending and unmasked. */
#include "vm/msix.h"

#include <linux/pci_regs.h>

void msix_init(struct msix *msix, const struct qemu *qemu)
{
	*msix = (struct msix){ .qemu = qemu };
	for (unsigned int vector = 0; vector < INTERRUPT_VECTORS; vector++)
		msix->entries[vector].control = PCI_MSIX_ENTRY_CTRL_MASKBIT;
}

static void deliver(struct msix *msix)
{
	for (unsigned int vector = 0; msix->enabled && vector < INTERRUPT_VECTORS; vector++) {
		const struct msix_entry *entry = &msix->entries[vector];

		if (!(msix->pending >> vector & 1) || entry->control & PCI_MSIX_ENTRY_CTRL_MASKBIT)
			continue;
		msix->pending &= ~(1U << vector);
		qemu_write_bus(msix->qemu, (uint64_t)entry->address_high << 32 | entry->address_low,
			       entry->data);
	}
}

void msix_enable(struct msix *msix, bool enabled)
{
	msix->enabled = enabled;
	deliver(msix);
}

uint32_t msix_read(const struct msix *msix, unsigned int offset)
{
	if (offset < MSIX_PENDING_OFFSET)
		return msix->words[offset / sizeof(uint32_t)];
	return offset == MSIX_PENDING_OFFSET ? msix->pending : 0;
}

void msix_write(struct msix *msix, unsigned int offset, uint32_t value)
{
	if (offset < MSIX_PENDING_OFFSET)
		msix->words[offset / sizeof(uint32_t)] = value;
	deliver(msix);
}

void msix_raise(struct msix *msix, unsigned int vector)
{
	msix->pending |= 1U << vector;
	deliver(msix);
}
