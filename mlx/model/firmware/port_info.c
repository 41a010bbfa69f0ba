/* What a port says about itself, and which of that a subnet manager may change. */
#include "firmware/port_info.h"

#include <endian.h>
#include <string.h>

/* A four-lane EDR link with eight data VLs. */
enum {
	WIDTH_1X = 1,
	WIDTH_4X = 2,
	SPEED_QDR = 4,
	SPEEDS_UP_TO_QDR = 7,
	EXTENDED_SPEED_EDR = 2,
	EXTENDED_SPEEDS_UP_TO_EDR = 3,
	VLS_0_TO_7 = 4,
	PHYSICAL_POLLING = 2,
	PHYSICAL_LINK_UP = 5,
	NO_CHANGE = 0,
};

static const struct {
	field_t field;
	uint32_t value;
} initial_values[] = {
	{ port_info_capabilities, IBV_PORT_SL_MAP_SUP | IBV_PORT_SYS_IMAGE_GUID_SUP |
					  IBV_PORT_EXTENDED_SPEEDS_SUP | IBV_PORT_CLIENT_REG_SUP },
	{ port_info_local_port, ONLY_PORT },
	{ port_info_width_enabled, WIDTH_1X | WIDTH_4X },
	{ port_info_width_supported, WIDTH_1X | WIDTH_4X },
	{ port_info_width_active, WIDTH_4X },
	{ port_info_speed_enabled, SPEEDS_UP_TO_QDR },
	{ port_info_speed_supported, SPEEDS_UP_TO_QDR },
	{ port_info_speed_active, SPEED_QDR },
	{ port_info_extended_speed_enabled, EXTENDED_SPEEDS_UP_TO_EDR },
	{ port_info_extended_speed_supported, EXTENDED_SPEEDS_UP_TO_EDR },
	{ port_info_extended_speed_active, EXTENDED_SPEED_EDR },
	{ port_info_physical_state, PHYSICAL_LINK_UP },
	{ port_info_link_down_default, PHYSICAL_POLLING },
	{ port_info_vl_cap, VLS_0_TO_7 },
	{ port_info_operational_vls, VLS_0_TO_7 },
	{ port_info_mtu_cap, IBV_MTU_4096 },
	{ port_info_guid_cap, PORT_GIDS },
	{ port_info_response_time, 16 },
};

/* The writable fields that the port only has to remember. */
static const field_t remembered_fields[] = {
	port_info_m_key,
	port_info_m_key_lease,
	port_info_m_key_protection,
	port_info_m_key_violations,
	port_info_vl_high_limit,
	port_info_init_type_reply,
	port_info_subnet_timeout,
	port_info_local_phy_errors,
	port_info_overrun_errors,
};

void port_info_init(struct sma *sma)
{
	for (size_t i = 0; i < G_N_ELEMENTS(initial_values); i++)
		field_set(sma->port_info, initial_values[i].field, initial_values[i].value);
}

void port_info_get(const struct sma *sma, uint8_t *info)
{
	const struct port *port = &sma->adapter->port;

	memcpy(info, sma->port_info, sizeof(sma->port_info));
	field_set(info, port_info_gid_prefix, be64toh(port->gids[0].gid.global.subnet_prefix));
	field_set(info, port_info_lid, port->lid);
	field_set(info, port_info_lmc, port->lmc);
	field_set(info, port_info_sm_lid, port->sm_lid);
	field_set(info, port_info_sm_sl, port->sm_sl);
	field_set(info, port_info_state, port->state);
	field_set(info, port_info_neighbor_mtu, port->mtu);
	field_set(info, port_info_p_key_violations, port->pkey_violations);
	field_set(info, port_info_q_key_violations, port->qkey_violations);
}

static bool may_enter(const struct port *port, enum ibv_port_state state)
{
	switch (state) {
	case IBV_PORT_NOP:
	case IBV_PORT_DOWN:
		return true;
	case IBV_PORT_ARMED:
		return port->state == IBV_PORT_INIT;
	case IBV_PORT_ACTIVE:
		return port->state == IBV_PORT_ARMED;
	default:
		return false;
	}
}

static bool is_valid(const struct port *port, const uint8_t *info)
{
	enum ibv_mtu mtu = field_get(info, port_info_neighbor_mtu);

	return may_enter(port, field_get(info, port_info_state)) &&
	       field_get(info, port_info_physical_state) == NO_CHANGE &&
	       field_get(info, port_info_lid) < FIRST_MULTICAST_LID &&
	       field_get(info, port_info_sm_lid) < FIRST_MULTICAST_LID &&
	       field_get(info, port_info_operational_vls) <= VLS_0_TO_7 && mtu >= IBV_MTU_256 &&
	       mtu <= IBV_MTU_4096;
}

static void set_addresses(struct sma *sma, const uint8_t *info)
{
	struct port *port = &sma->adapter->port;
	__be64 prefix = htobe64(field_get(info, port_info_gid_prefix));
	uint16_t lid = field_get(info, port_info_lid);
	uint8_t lmc = field_get(info, port_info_lmc);

	if (prefix != port->gids[0].gid.global.subnet_prefix)
		sma->changes |= 1 << CHANGE_GID;
	if (lid != port->lid || lmc != port->lmc)
		sma->changes |= 1 << CHANGE_LID;

	port->gids[0].gid.global.subnet_prefix = prefix;
	port->lid = lid;
	port->lmc = lmc;
	port->sm_lid = field_get(info, port_info_sm_lid);
	port->sm_sl = field_get(info, port_info_sm_sl);
}

static void set_state(struct sma *sma, enum ibv_port_state state)
{
	if (state == IBV_PORT_NOP)
		return;
	if (state == IBV_PORT_ACTIVE)
		sma->changes |= 1 << CHANGE_ACTIVE;
	/* The cable is still in, so the link trains again at once. */
	if (state == IBV_PORT_DOWN) {
		state = IBV_PORT_INIT;
		sma->changes |= 1 << CHANGE_INITIALIZED;
	}
	sma->adapter->port.state = state;
}

enum mad_status port_info_set(struct sma *sma, const uint8_t *info)
{
	struct port *port = &sma->adapter->port;

	if (!is_valid(port, info))
		return MAD_BAD_VALUE;

	for (size_t i = 0; i < G_N_ELEMENTS(remembered_fields); i++)
		field_copy(sma->port_info, info, remembered_fields[i]);
	if (field_get(info, port_info_operational_vls) != NO_CHANGE)
		field_copy(sma->port_info, info, port_info_operational_vls);
	if (field_get(info, port_info_client_reregister))
		sma->changes |= 1 << CHANGE_REREGISTER;

	port->mtu = field_get(info, port_info_neighbor_mtu);
	port->pkey_violations = field_get(info, port_info_p_key_violations);
	port->qkey_violations = field_get(info, port_info_q_key_violations);
	set_addresses(sma, info);
	set_state(sma, field_get(info, port_info_state));
	return MAD_OK;
}
