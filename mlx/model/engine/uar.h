/*
 * Doorbell pages. A front end that sees each store hands it to uar_store.h. One that cannot shares
 * the page with software and polls it: see uar_poll.h. Both end in the calls below.
 */
#ifndef SIM_ENGINE_UAR_H
#define SIM_ENGINE_UAR_H

#include "engine/fabric.h"

enum uar_layout {
	UAR_BYTES = 4096,
	UAR_ARM_OFFSET = 0x20,
	UAR_REGISTERS_OFFSET = 0x800,
	UAR_REGISTERS = 4,
	UAR_REGISTER_BYTES = 512,
	UAR_HALF_BYTES = UAR_REGISTER_BYTES / 2,
	DOORBELL_BYTES = 8,
};

struct uar {
	struct adapter *adapter;
	uint32_t number;
	GQueue senders; /* the QPs whose send queues ring here */
	GQueue cqs;
	uint64_t send_doorbells;
	struct uar_stores *stores; /* of a page that is seen store by store */
	void *owner;
};

/* Returns NULL when none is left. */
struct uar *uar_create(struct adapter *adapter);
/* No queue may still use the page. */
void uar_destroy(struct uar *uar);

/*
 * A send doorbell: DOORBELL_BYTES, or a BlueFlame copy of whole blocks. Checks it against the
 * record and the ring. `latest` promises that software has posted nothing since, so the doorbell
 * must name the last WQE. Returns the QP, which fabric_run() then serves, or NULL after a fault.
 */
struct qp *uar_ring_send(struct uar *uar, const void *bytes, size_t length, bool latest);

/* An arm doorbell of DOORBELL_BYTES. With `latest`, the CQ's arm record must agree with it. */
void uar_ring_arm(struct uar *uar, const void *bytes, bool latest);

#endif
