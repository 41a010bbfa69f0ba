/*
 * User memory (umem): a range that the kernel has pinned for a DEVX client. Such a client may not
 * name bus addresses, so its rings, records and keys are offsets into these.
 */
#ifndef SIM_FIRMWARE_UMEM_H
#define SIM_FIRMWARE_UMEM_H

#include "firmware/field.h"
#include "firmware/firmware.h"

/* The kernel only passes these fields on, so its header lacks them. They are as UCX fills them. */
BIT_FIELD(cqc, dbr_umem_id, 0x020, 32);
BIT_FIELD(create_cq_in, cq_umem_offset, 0x280, 64);
BIT_FIELD(create_cq_in, cq_umem_id, 0x2c0, 32);
BIT_FIELD(qpc, dbr_umem_id, 0x720, 32);
BIT_FIELD(create_mkey_in, mkey_umem_id, 0x320, 32);
BIT_FIELD(create_mkey_in, mkey_umem_offset, 0x340, 64);

/* Takes over the buffer's page list, unless it returns false because no number is left. */
bool umem_create(struct firmware *firmware, const struct buffer *buffer, uint64_t length,
		 uint32_t *number);
/* Returns false if there is no such umem, or something still lies in it. */
bool umem_destroy(struct firmware *firmware, uint32_t number);

/* Returns the umem as an address space, or NULL unless it exists and holds the range. */
struct memory *umem_memory(const struct firmware *firmware, uint32_t number, uint64_t offset,
			   uint64_t length);

#endif
