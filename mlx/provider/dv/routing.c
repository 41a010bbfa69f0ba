/* Which way a QP's packets go: a bond's port (LAG), a UDP source port, a DC stream, a peer's QP. */
#include "mlx/provider/dv/general_object.h"
#include "mlx/provider/send/wqe.h"
#include "mlx/provider/verbs/qp.h"

#define LAG_IS_ACTIVE FIELD(0x5d, 3)
/* The physical port that now carries what is meant for port 1 or 2. */
#define LAG_CARRIER(port) FIELD(0x84 - 8 * (port), 4)

/* A raw packet QP sends through a transport interface (TIS), which has its port. */
#define TIS_REPLY_WORDS WORDS(0x580)
#define TIS_LAG_PORT FIELD(0x84, 4)
#define TIS_CHANGE_WORDS WORDS(0x600)
#define TIS_CHANGES_LAG_PORT FIELD(0xbd, 1)
#define TIS_NEW_LAG_PORT FIELD(0x104, 4)

#define MAPPING_WORDS WORDS(0x280)
#define MAPPING_QP FIELD(0xe0, 32)
#define MAPPING_SERVICE_LEVEL FIELD(0x164, 4)
#define MAPPING_GID_INDEX FIELD(0x1e4, 8)
#define MAPPING_PEER_GID WORDS(0x200)
#define ROUTE_GID_INDEX FIELD(4, 8) /* in an address vector's grh_gid_fl */

static int query_tis_port(struct ibv_qp *qp, uint32_t *port)
{
	__be32 command[HEADER_WORDS] = { 0 }, reply[TIS_REPLY_WORDS] = { 0 };
	int error;

	field_set(command, COMMAND_OPCODE, QUERY_TIS);
	field_set(command, SUBJECT, qp_of(qp)->parts.tisn);
	error = devx_query(qp->context, qp->handle, EXCHANGE(command, reply));
	*port = field_get(reply, TIS_LAG_PORT);
	return devx_reason(error, reply);
}

static int change_tis_port(struct ibv_qp *qp, uint8_t port)
{
	__be32 command[TIS_CHANGE_WORDS] = { 0 }, reply[HEADER_WORDS] = { 0 };

	field_set(command, COMMAND_OPCODE, MODIFY_TIS);
	field_set(command, SUBJECT, qp_of(qp)->parts.tisn);
	field_set(command, TIS_CHANGES_LAG_PORT, true);
	field_set(command, TIS_NEW_LAG_PORT, port);
	return devx_reason(devx_modify(qp->context, qp->handle, EXCHANGE(command, reply)), reply);
}

static int query_bond(struct ibv_qp *qp, __be32 bond[HEADER_WORDS])
{
	__be32 command[HEADER_WORDS] = { 0 };
	int error;

	if (qp->qp_type == IBV_QPT_XRC_RECV || qp_of(qp)->is_dc_target ||
	    firmware_capability(qp->context, LAG_PORTS) < 2)
		return unsupported("QP %#x sends nothing, or its adapter cannot bond ports",
				   qp->qp_num);
	field_set(command, COMMAND_OPCODE, QUERY_LAG);
	error = devx_general(qp->context,
			     (struct exchange){ command, sizeof(command), bond, sizeof(command) });
	if (!error && !field_get(bond, LAG_IS_ACTIVE) &&
	    !firmware_capability(qp->context, HAS_PORT_AFFINITY))
		return unsupported("QP %#x: the adapter's ports are not bonded", qp->qp_num);
	return devx_reason(error, bond);
}

EXPORTED int mlx5dv_query_qp_lag_port(struct ibv_qp *qp, uint8_t *port_num,
				      uint8_t *active_port_num)
{
	__be32 bond[HEADER_WORDS] = { 0 };
	uint32_t port = 0;
	int error = check_firmware(qp->context) ?: query_bond(qp, bond);

	if (!error)
		error = qp->qp_type == IBV_QPT_RAW_PACKET ? query_tis_port(qp, &port)
							  : firmware_qp_lag_port(qp, &port);
	if (error)
		return error;
	if (port != 1 && port != 2)
		return unsupported("QP %#x is tied to neither port of the bond", qp->qp_num);
	*port_num = port;
	*active_port_num = field_get(bond, LAG_CARRIER(port));
	return 0;
}

EXPORTED int mlx5dv_modify_qp_lag_port(struct ibv_qp *qp, uint8_t port_num)
{
	uint8_t port, carrier;
	/* Without a bond, the firmware would accept the change and ignore it. */
	int error = mlx5dv_query_qp_lag_port(qp, &port, &carrier);

	if (error)
		return error;
	if (port_num > firmware_capability(qp->context, LAG_PORTS))
		return invalid("QP %#x: port_num is %u; the bond has %u ports", qp->qp_num,
			       port_num, firmware_capability(qp->context, LAG_PORTS));
	if (qp->qp_type == IBV_QPT_RAW_PACKET)
		return change_tis_port(qp, port_num);
	if (qp->qp_type == IBV_QPT_XRC_SEND || qp->state != IBV_QPS_RTS ||
	    !firmware_capability(qp->context, CAN_CHANGE_LAG_PORT))
		return unsupported(
			"QP %#x: changing its port needs RTS, a type other than XRC, and newer firmware",
			qp->qp_num);
	return firmware_change_qp(qp, CHANGE_LAG_PORT, port_num);
}

EXPORTED int mlx5dv_modify_qp_udp_sport(struct ibv_qp *qp, uint16_t udp_sport)
{
	int error = check_firmware(qp->context);

	if (error)
		return error;
	if (!(sq_of(qp)->transport & CONNECTED) || qp->state != IBV_QPS_RTS ||
	    !firmware_capability(qp->context, CAN_CHANGE_UDP_PORT))
		return unsupported(
			"QP %#x: changing its UDP port needs RC or UC, RTS, and firmware that can",
			qp->qp_num);
	return firmware_change_qp(qp, CHANGE_UDP_PORT, udp_sport);
}

EXPORTED int mlx5dv_dci_stream_id_reset(struct ibv_qp *qp, uint16_t stream_id)
{
	int error = check_firmware(qp->context);

	if (error)
		return error;
	if (!context_of(qp->context)->offloads.dci_streams_caps.max_log_num_errored ||
	    qp->state != IBV_QPS_RTS || !firmware_capability(qp->context, HAS_QP_EXTENSION))
		return unsupported(
			"QP %#x: resetting a stream needs RTS, and an adapter with DC streams",
			qp->qp_num);
	if (sq_of(qp)->transport != TRANSPORT_DC)
		return invalid("QP %#x has no streams: it is not a DC initiator", qp->qp_num);
	return firmware_change_qp(qp, CHANGE_STREAM_TO_RESET, stream_id);
}

/* Makes congestion control treat what is sent to an address like the traffic of a connected QP. */
struct mapping {
	struct extension extension;
	struct kernel_object kernel;
};

static void release_mapping(struct extension *extension)
{
	struct mapping *mapping = container_of(extension, struct mapping, extension);

	devx_destroy(mapping->kernel.context, mapping->kernel.handle);
	free(mapping);
}

static int add_mapping(struct address_handle *ah, uint32_t qp_number)
{
	struct mapping *mapping = malloc(sizeof(*mapping));
	__be32 command[MAPPING_WORDS] = { 0 };
	uint32_t id;
	int error;

	if (!mapping)
		return ENOMEM;
	*mapping = (struct mapping){ .extension.release = release_mapping,
				     .kernel.context = ah->ibv.context };
	field_set(command, MAPPING_QP, qp_number);
	field_set(command, MAPPING_SERVICE_LEVEL, ah->path.stat_rate_sl);
	field_set(command, MAPPING_GID_INDEX, field_get(&ah->path.grh_gid_fl, ROUTE_GID_INDEX));
	memcpy(command + MAPPING_PEER_GID, ah->path.rgid, sizeof(ah->path.rgid));
	error = create_general_object(&mapping->kernel, ADDRESS_TO_QP, command, sizeof(command),
				      &id);
	if (error)
		free(mapping);
	else
		extension_attach(&ah->extension, &mapping->extension);
	return error;
}

/* An address keeps the first QP that it is given. */
EXPORTED int mlx5dv_map_ah_to_qp(struct ibv_ah *ah, uint32_t qp_num)
{
	struct address_handle *address = container_of(ah, struct address_handle, ibv);
	int error = check_firmware(ah->context);

	if (error)
		return error;
	if (!address->global ||
	    !firmware_capability(ah->context, HAS_GENERAL_OBJECT(ADDRESS_TO_QP)))
		return unsupported(
			"mapping an address to a QP needs is_global, and firmware that can");
	return address->extension ? 0 : add_mapping(address, qp_num);
}
