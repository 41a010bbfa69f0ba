/* Translates between a QP's context in the manual's layout and the engine's QP. */
#include "firmware/qp_context.h"

#include <string.h>

#include "firmware/umem.h"

/* A field of the primary path, as a field of the whole context. */
#define PATH(field) FIELD_WITHIN(qpc_primary_address_path, field)

enum service_type {
	SERVICE_RC = 0x0,
	SERVICE_UC = 0x1,
	SERVICE_UD = 0x2,
	SERVICE_XRC = 0x3,
	SERVICE_QP0 = 0x7,
	SERVICE_QP1 = 0x8,
	SERVICE_UMR = 0xc,
};

enum rq_type {
	RQ_OWN = 0,
	RQ_SHARED = 1,
};

enum scatter_mode {
	RESPONDER_SCATTER_32 = 0x01,
	RESPONDER_SCATTER_64 = 0x02,
	REQUESTER_SCATTER_32 = 0x11,
	REQUESTER_SCATTER_64 = 0x22,
};

enum optional_bit {
	OPTIONAL_ALTERNATE_PATH = 1 << 0,
	OPTIONAL_REMOTE_READ = 1 << 1,
	OPTIONAL_REMOTE_ATOMIC = 1 << 2,
	OPTIONAL_REMOTE_WRITE = 1 << 3,
	OPTIONAL_PKEY_INDEX = 1 << 4,
	OPTIONAL_QKEY = 1 << 5,
	OPTIONAL_RNR_TIMER = 1 << 6,
	OPTIONAL_MIGRATION_STATE = 1 << 10,
	OPTIONAL_PORT = 1 << 16,
};

static const struct modifiable_field {
	field_t field;
	enum qp_step step;
	enum optional_bit optional;
} modifiable_fields[] = {
	{ PATH(ads_pkey_index), STEP_INIT, OPTIONAL_PKEY_INDEX },
	{ PATH(ads_vhca_port_num), STEP_INIT, OPTIONAL_PORT },
	{ qpc_q_key, STEP_INIT, OPTIONAL_QKEY },
	{ qpc_rre, STEP_INIT, OPTIONAL_REMOTE_READ },
	{ qpc_rwe, STEP_INIT, OPTIONAL_REMOTE_WRITE },
	{ qpc_rae, STEP_INIT, OPTIONAL_REMOTE_ATOMIC },
	{ qpc_pm_state, STEP_INIT, OPTIONAL_MIGRATION_STATE },

	{ qpc_mtu, STEP_RECEIVE, 0 },
	{ qpc_remote_qpn, STEP_RECEIVE, 0 },
	{ qpc_log_rra_max, STEP_RECEIVE, 0 },
	{ qpc_min_rnr_nak, STEP_RECEIVE, OPTIONAL_RNR_TIMER },
	{ PATH(ads_rlid), STEP_RECEIVE, 0 },
	{ PATH(ads_mlid), STEP_RECEIVE, 0 },
	{ PATH(ads_sl), STEP_RECEIVE, 0 },
	{ PATH(ads_stat_rate), STEP_RECEIVE, 0 },
	{ PATH(ads_grh), STEP_RECEIVE, 0 },
	{ PATH(ads_src_addr_index), STEP_RECEIVE, 0 },
	{ PATH(ads_hop_limit), STEP_RECEIVE, 0 },
	{ PATH(ads_tclass), STEP_RECEIVE, 0 },
	{ PATH(ads_flow_label), STEP_RECEIVE, 0 },
	{ PATH(ads_rgid_rip), STEP_RECEIVE, 0 },

	{ qpc_log_sra_max, STEP_SEND, 0 },
	{ qpc_retry_count, STEP_SEND, 0 },
	{ qpc_rnr_retry, STEP_SEND, 0 },
	{ PATH(ads_ack_timeout), STEP_SEND, 0 },

	{ qpc_secondary_address_path, STEP_NONE, OPTIONAL_ALTERNATE_PATH },
};

/* The manual numbers two states the other way round from verbs. */
static const uint8_t state_codes[] = {
	[IBV_QPS_RESET] = 0, [IBV_QPS_INIT] = 1, [IBV_QPS_RTR] = 2, [IBV_QPS_RTS] = 3,
	[IBV_QPS_SQE] = 4,   [IBV_QPS_SQD] = 5,	 [IBV_QPS_ERR] = 6,
};

static const struct {
	enum service_type service;
	enum transport transport;
} transports[] = {
	{ SERVICE_RC, TRANSPORT_RC },	{ SERVICE_UC, TRANSPORT_UC },
	{ SERVICE_UD, TRANSPORT_UD },	{ SERVICE_XRC, TRANSPORT_XRC },
	{ SERVICE_QP0, TRANSPORT_SMI }, { SERVICE_QP1, TRANSPORT_GSI },
	{ SERVICE_UMR, TRANSPORT_UMR },
};

static const struct record_fields qp_record = { qpc_dbr_addr, qpc_dbr_umem_valid, qpc_dbr_umem_id };

static bool decode_transport(const uint8_t *qpc, enum transport *transport)
{
	for (size_t i = 0; i < G_N_ELEMENTS(transports); i++) {
		if (transports[i].service == field_get(qpc, qpc_st)) {
			*transport = transports[i].transport;
			return true;
		}
	}
	return false;
}

static unsigned int scatter_bytes(enum scatter_mode mode)
{
	switch (mode) {
	case RESPONDER_SCATTER_32:
	case REQUESTER_SCATTER_32:
		return 32;
	case RESPONDER_SCATTER_64:
	case REQUESTER_SCATTER_64:
		return 64;
	default:
		return 0;
	}
}

static enum status decode_receive_side(struct adapter *adapter, const uint8_t *qpc,
				       struct qp_context *context)
{
	context->receive_cq = table_find(&adapter->cqs, field_get(qpc, qpc_cqn_rcv));
	context->responder_scatter = scatter_bytes(field_get(qpc, qpc_cs_res));

	/* Each XRC message names its own SRQ: the one in the context is a placeholder. */
	if (context->transport == TRANSPORT_XRC)
		return table_find(&adapter->xrcds, context->xrcd) ? STATUS_OK
								  : STATUS_NO_SUCH_OBJECT;

	switch (field_get(qpc, qpc_rq_type)) {
	case RQ_OWN:
		context->receive_entries = 1U << field_get(qpc, qpc_log_rq_size);
		context->log_receive_stride = field_get(qpc, qpc_log_rq_stride) + LOG_SEGMENT_BYTES;
		if (1U << context->log_receive_stride > MAX_RECEIVE_WQE_BYTES)
			return STATUS_BAD_PARAMETER;
		return context->receive_cq ? STATUS_OK : STATUS_NO_SUCH_OBJECT;
	case RQ_SHARED:
		context->srq = table_find(&adapter->srqs, field_get(qpc, qpc_srqn_rmpn_xrqn));
		return context->receive_cq && context->srq ? STATUS_OK : STATUS_NO_SUCH_OBJECT;
	default:
		return STATUS_OK;
	}
}

static enum status decode_send_side(struct adapter *adapter, const uint8_t *qpc,
				    struct qp_context *context)
{
	context->send_offset = (uint64_t)context->receive_entries << context->log_receive_stride;
	if (field_get(qpc, qpc_no_sq))
		return STATUS_OK;

	context->send_blocks = 1U << field_get(qpc, qpc_log_sq_size);
	context->send_cq = table_find(&adapter->cqs, field_get(qpc, qpc_cqn_snd));
	context->uar = table_find(&adapter->uars, field_get(qpc, qpc_uar_page));
	context->requester_scatter = scatter_bytes(field_get(qpc, qpc_cs_req));
	return context->send_cq && context->uar ? STATUS_OK : STATUS_NO_SUCH_OBJECT;
}

enum status qpc_decode(const struct firmware *firmware, const uint8_t *qpc,
		       struct qp_context *context)
{
	enum status status;

	*context = (struct qp_context){
		.pd = field_get(qpc, qpc_pd),
		.xrcd = field_get(qpc, qpc_xrcd),
		.user_index = field_get(qpc, qpc_user_index),
		.signatures = field_get(qpc, qpc_wq_signature),
		.block_own_multicast = field_get(qpc, qpc_block_lb_mc),
	};
	if (!decode_transport(qpc, &context->transport))
		return STATUS_BAD_PARAMETER;
	if (!decode_record(firmware, qpc, &qp_record, &context->record))
		return STATUS_NO_SUCH_OBJECT;
	/* A UMR QP is given its PD only on the way to INIT. */
	if (context->transport != TRANSPORT_UMR &&
	    !table_find(&firmware->adapter->pds, context->pd))
		return STATUS_NO_SUCH_OBJECT;

	status = decode_receive_side(firmware->adapter, qpc, context);
	return status ? status : decode_send_side(firmware->adapter, qpc, context);
}

static struct address_vector decode_path(const uint8_t *ads)
{
	struct address_vector path = {
		.dlid = field_get(ads, ads_rlid),
		.path_bits = field_get(ads, ads_mlid),
		.sl = field_get(ads, ads_sl),
		.rate = field_get(ads, ads_stat_rate),
		.global = field_get(ads, ads_grh),
		.gid_index = field_get(ads, ads_src_addr_index),
		.hop_limit = field_get(ads, ads_hop_limit),
		.traffic_class = field_get(ads, ads_tclass),
		.flow_label = field_get(ads, ads_flow_label),
	};

	memcpy(&path.dgid, ads + FIELD_START(ads_rgid_rip), sizeof(path.dgid));
	return path;
}

/* The sequence numbers are not among these: once set, they are the engine's to advance. */
static void decode_attributes(const uint8_t *qpc, struct qp_attributes *attributes)
{
	attributes->path = decode_path(qpc + FIELD_START(qpc_primary_address_path));
	attributes->mtu = field_get(qpc, qpc_mtu);
	attributes->remote_qpn = field_get(qpc, qpc_remote_qpn);
	attributes->qkey = field_get(qpc, qpc_q_key);
	attributes->pkey_index = field_get(qpc, PATH(ads_pkey_index));
	attributes->access = (field_get(qpc, qpc_rre) ? ACCESS_REMOTE_READ : 0) |
			     (field_get(qpc, qpc_rwe) ? ACCESS_REMOTE_WRITE : 0) |
			     (field_get(qpc, qpc_rae) ? ACCESS_ATOMIC : 0);
	attributes->ack_timeout = field_get(qpc, PATH(ads_ack_timeout));
	attributes->retry_count = field_get(qpc, qpc_retry_count);
	attributes->rnr_retry = field_get(qpc, qpc_rnr_retry);
	attributes->min_rnr_timer = field_get(qpc, qpc_min_rnr_nak);
}

bool qpc_modify(struct qp *qp, const uint8_t *qpc, enum qp_step step, uint32_t optional)
{
	if (field_get(qpc, PATH(ads_pkey_index)) >= PORT_PKEYS ||
	    field_get(qpc, PATH(ads_src_addr_index)) >= PORT_GIDS ||
	    field_get(qpc, qpc_mtu) > IBV_MTU_4096)
		return false;

	for (size_t i = 0; i < G_N_ELEMENTS(modifiable_fields); i++) {
		const struct modifiable_field *candidate = &modifiable_fields[i];

		if ((step && candidate->step == step) || (candidate->optional & optional))
			field_copy(qp->owner, qpc, candidate->field);
	}
	decode_attributes(qp->owner, &qp->attributes);

	if (step == STEP_INIT && qp->context.transport == TRANSPORT_UMR)
		qp->context.pd = field_get(qpc, qpc_pd);
	if (step == STEP_RECEIVE)
		qp->attributes.receive_psn = field_get(qpc, qpc_next_rcv_psn);
	if (step == STEP_SEND)
		qp->attributes.send_psn = field_get(qpc, qpc_next_send_psn);
	return true;
}

void qpc_reset(struct qp *qp)
{
	static const uint8_t blank[QPC_BYTES];

	for (size_t i = 0; i < G_N_ELEMENTS(modifiable_fields); i++)
		field_copy(qp->owner, blank, modifiable_fields[i].field);
}

void qpc_query(const struct qp *qp, uint8_t *qpc)
{
	memcpy(qpc, qp->owner, QPC_BYTES);
	field_set(qpc, qpc_state, state_codes[qp->state]);
	field_set(qpc, qpc_next_send_psn, qp->attributes.send_psn);
	field_set(qpc, qpc_next_rcv_psn, qp->attributes.receive_psn);
}
