/* Event queues: the rings, each with an interrupt vector, through which the adapter speaks up. */
#ifndef SIM_FIRMWARE_EQ_H
#define SIM_FIRMWARE_EQ_H

#include "firmware/firmware.h"

#define EQE_BYTES 64

struct eq;

/* Each fills in a whole entry. */
void eqe_for_queue(uint8_t eqe[EQE_BYTES], enum event_type type, uint32_t number);
void eqe_for_port(uint8_t eqe[EQE_BYTES], enum port_change change);

/* Sends the engine's events to the EQs of the firmware that is the adapter's owner. */
extern const struct adapter_events eq_events;

/* Whether the driver has an EQ for command completions. Until it does, it polls. */
bool eq_takes_command_events(const struct firmware *firmware);
void eq_report_command(struct firmware *firmware, unsigned int slot);
void eq_report_port_change(struct firmware *firmware, enum port_change change);

/* Returns the number of an EQ with no ring, for a front end that carries events itself. */
uint32_t eq_reserve(struct firmware *firmware);
void eq_destroy(struct firmware *firmware, struct eq *eq);

/* An EQ doorbell: the EQ's number and how far software has read. */
void eq_ring(struct firmware *firmware, uint32_t doorbell, bool arm);

#endif
