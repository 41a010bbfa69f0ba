/*
 * Plays the adapter: writes a CQE for a rig's queue, and tells the reference what must come of it.
 * Every field that the CQE's meaning leaves free is junk. With no room in the CQ or nothing to
 * complete, these do nothing.
 */
#pragma once

#include "rig.h"

enum {
	SOLICITED = 1 << 1, /* in a CQE's last byte */
};

struct cqe_plan {
	uint32_t junk_seed;
	uint8_t syndrome, vendor_syndrome; /* it is an error unless the first is zero */
	uint32_t byte_count;
	uint8_t scatter; /* zero, or MLX5_INLINE_SCATTER_32 or _64, which an error must ignore */
	uint8_t receive_kind;
	unsigned int receives_skipped; /* for completing out of order */
};

/* Executes the QP's requests up to the first that needs a CQE. */
void complete_send(struct rig *rig, struct rig_qp *qp, const struct cqe_plan *plan);
void complete_receive(struct rig *rig, struct rig_qp *qp, const struct cqe_plan *plan);
/* The user index must be no queue's, or the kind none that the provider knows. */
void write_stray_cqe(struct rig *rig, uint32_t user_index, uint8_t kind, uint32_t junk_seed);
