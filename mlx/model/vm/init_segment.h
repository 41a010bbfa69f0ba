/* The registers at the start of the BAR: versions, the command queue, health and the clock. */
#ifndef SIM_VM_INIT_SEGMENT_H
#define SIM_VM_INIT_SEGMENT_H

#include "firmware/firmware.h"

struct init_segment {
	struct firmware *firmware;
	uint64_t command_queue;
	uint32_t health_counter;
};

/* The registers are 32 bits wide. Values here are in the host's byte order. */
uint32_t init_segment_read(struct init_segment *segment, unsigned int offset);
void init_segment_write(struct init_segment *segment, unsigned int offset, uint32_t value);

#endif
