/* The page of slots through which the driver hands commands to the firmware. */
#ifndef SIM_VM_COMMAND_QUEUE_H
#define SIM_VM_COMMAND_QUEUE_H

#include "firmware/firmware.h"

#define LOG_COMMAND_SLOTS 5
#define LOG_COMMAND_SLOT_BYTES 6

/* Runs the command in one slot of the queue at that address, and hands the slot back. */
void command_queue_run(struct firmware *firmware, uint64_t queue, unsigned int slot_number);

#endif
