/* Puts an error completion into words: what was asked, from its WQE, and what the status means. */
#include <inttypes.h>
#include <stdio.h>

#include "mlx/provider/base/explain.h"
#include "mlx/provider/queue/completion.h"
#include "mlx/provider/queue/request.h"

static const char *const usual_causes[] = {
	[IBV_WC_LOC_LEN_ERR] =
		"the message is longer than the receive buffer, or than a datagram may be",
	[IBV_WC_LOC_QP_OP_ERR] = "the adapter cannot run this request on this QP",
	[IBV_WC_LOC_PROT_ERR] =
		"the SGE lies outside its lkey's region, or the region is gone, is another PD's or is not writable",
	[IBV_WC_MW_BIND_ERR] = "the window or its region does not allow this bind or invalidation",
	[IBV_WC_BAD_RESP_ERR] = "the peer's answer does not fit the request",
	[IBV_WC_LOC_ACCESS_ERR] =
		"an incoming write with immediate broke its rkey's bounds or rights",
	[IBV_WC_REM_INV_REQ_ERR] =
		"the peer's receive buffer is too short, its QP does not allow the operation, or an atomic is misaligned",
	[IBV_WC_REM_ACCESS_ERR] =
		"the rkey is wrong, or the range or the right is not granted by the peer's region",
	[IBV_WC_REM_OP_ERR] = "the peer could not use its own receive buffer",
	[IBV_WC_RETRY_EXC_ERR] =
		"the peer did not answer: it is gone, in error or not yet in RTR, or the address, QP number or PSN is wrong",
	[IBV_WC_RNR_RETRY_EXC_ERR] = "the peer has no receive posted",
	[IBV_WC_REM_ABORT_ERR] = "the peer gave the operation up",
	[IBV_WC_GENERAL_ERR] = "the adapter gave a reason that verbs has no name for",
};

static void describe_data(char *text, size_t size, const union unit *segment)
{
	uint32_t count = be32toh(segment->pointer.byte_count);

	if (count & MLX5_INLINE_SEG)
		snprintf(text, size, ", inline length %u", count & SEGMENT_MOST_BYTES);
	else if (count)
		snprintf(text, size, ", address %#" PRIx64 " length %u lkey %#x",
			 (uint64_t)be64toh(segment->pointer.addr), count,
			 be32toh(segment->pointer.lkey));
}

/* The verb behind a WQE. */
static unsigned int opcode_of(const struct ibv_wc *wc, const union unit *wqe)
{
	unsigned int opcode = 0;

	if (wc->opcode == IBV_WC_BIND_MW)
		return IBV_WR_BIND_MW;
	while (opcode < OPCODES_END && operation_table[opcode].shape >> 32 != wqe_opcode(wqe))
		opcode++;
	return opcode;
}

static const char *name_of(const struct ibv_wc *wc, unsigned int opcode)
{
	switch ((int)wc->opcode) {
	case MLX5DV_WC_UMR:
		return "MKEY_CONFIGURE";
	case MLX5DV_WC_MEMCPY:
		return "MEMCPY";
	default:
		return request_name(opcode);
	}
}

void explain_failure(const struct ibv_wc *wc, const union unit *wqe, const union unit *segment,
		     unsigned int transport_units)
{
	static atomic_bool told[COUNT(usual_causes)][2];
	unsigned int opcode = wqe ? opcode_of(wc, wqe) : OPCODES_END;
	char local[80] = "", remote[64] = "";

	if (opcode < PLAIN_OPCODES_END || is_atomic(opcode) || opcode == IBV_WR_SEND_WITH_INV) {
		unsigned int units = operation_units(opcode);
		const struct mlx5_wqe_raddr_seg *target = &wqe[1 + transport_units].remote;

		if (units > 1)
			snprintf(remote, sizeof(remote), ", remote address %#" PRIx64 " rkey %#x",
				 (uint64_t)be64toh(target->raddr), be32toh(target->rkey));
		if (wqe_units(wqe) > units + transport_units)
			segment = wqe + units + transport_units;
	} else if (changes_a_key(opcode)) {
		snprintf(remote, sizeof(remote), ", key %#x", be32toh(wqe->control.imm));
	}
	if (segment)
		describe_data(local, sizeof(local), segment);
	note_line(LOG_ERRORS, &told[wc->status][!wqe],
		  "QP %#x: %s with wr_id %" PRIu64 "%s%s failed: %s (vendor code %#x); usually %s",
		  wc->qp_num, wqe ? name_of(wc, opcode) : "RECV", wc->wr_id, local, remote,
		  ibv_wc_status_str(wc->status), wc->vendor_err, usual_causes[wc->status]);
}
