/* The PortInfo attribute. Several fields share a byte, and the gaps between them are reserved. */
#ifndef SIM_FIRMWARE_PORT_INFO_H
#define SIM_FIRMWARE_PORT_INFO_H

#include "firmware/field.h"
#include "firmware/sma.h"

BIT_FIELD(port_info, m_key, 0, 64);
BIT_FIELD(port_info, gid_prefix, 64, 64);
BIT_FIELD(port_info, lid, 128, 16);
BIT_FIELD(port_info, sm_lid, 144, 16);
BIT_FIELD(port_info, capabilities, 160, 32);
BIT_FIELD(port_info, m_key_lease, 208, 16);
BIT_FIELD(port_info, local_port, 224, 8);
BIT_FIELD(port_info, width_enabled, 232, 8);
BIT_FIELD(port_info, width_supported, 240, 8);
BIT_FIELD(port_info, width_active, 248, 8);
BIT_FIELD(port_info, speed_supported, 256, 4);
BIT_FIELD(port_info, state, 260, 4);
BIT_FIELD(port_info, physical_state, 264, 4);
BIT_FIELD(port_info, link_down_default, 268, 4);
BIT_FIELD(port_info, m_key_protection, 272, 2);
BIT_FIELD(port_info, lmc, 277, 3);
BIT_FIELD(port_info, speed_active, 280, 4);
BIT_FIELD(port_info, speed_enabled, 284, 4);
BIT_FIELD(port_info, neighbor_mtu, 288, 4);
BIT_FIELD(port_info, sm_sl, 292, 4);
BIT_FIELD(port_info, vl_cap, 296, 4);
BIT_FIELD(port_info, init_type, 300, 4);
BIT_FIELD(port_info, vl_high_limit, 304, 8);
BIT_FIELD(port_info, init_type_reply, 328, 4);
BIT_FIELD(port_info, mtu_cap, 332, 4);
BIT_FIELD(port_info, operational_vls, 344, 4);
BIT_FIELD(port_info, m_key_violations, 352, 16);
BIT_FIELD(port_info, p_key_violations, 368, 16);
BIT_FIELD(port_info, q_key_violations, 384, 16);
BIT_FIELD(port_info, guid_cap, 400, 8);
BIT_FIELD(port_info, client_reregister, 408, 1);
BIT_FIELD(port_info, subnet_timeout, 411, 5);
BIT_FIELD(port_info, response_time, 419, 5);
BIT_FIELD(port_info, local_phy_errors, 424, 4);
BIT_FIELD(port_info, overrun_errors, 428, 4);
BIT_FIELD(port_info, extended_speed_active, 496, 4);
BIT_FIELD(port_info, extended_speed_supported, 500, 4);
BIT_FIELD(port_info, extended_speed_enabled, 507, 5);

void port_info_init(struct sma *sma);
void port_info_get(const struct sma *sma, uint8_t *info);
/* Changes nothing unless every field is valid. */
enum mad_status port_info_set(struct sma *sma, const uint8_t *info);

#endif
