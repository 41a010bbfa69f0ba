/* Firmware layouts that Linux's headers lack altogether, under the names that libmlx5 uses. */
#pragma once

#include "mlx/provider/verbs/firmware_layouts.h"

/* The extension follows a transition that has qpc_ext set. */
BIT_FIELD(rts2rts_qp_in, qpc_data_ext, 0x880, 0x600);
BIT_FIELD(qpc_ext, mmo, 0x02, 1);
BIT_FIELD(qpc_ext, dci_stream_channel_id, 0x10, 16);

/* A transition sets only the fields that its masks name. */
enum {
	opt_param_lag_tx_port_affinity = MASK_BIT(rts2rts_qp_in_opt_param_mask, 15),
	opt_param_dci_stream_channel_id = MASK_BIT(rts2rts_qp_in_opt_param_mask_95_32, 0),
	opt_param_udp_sport = MASK_BIT(rts2rts_qp_in_opt_param_mask_95_32, 2),
	opt_param_mmo = MASK_BIT(rts2rts_qp_in_opt_param_mask_95_32, 3),
};

CONSTANT(MLX5_OBJ_TYPE_RESERVED_QPN, 0x2c);
LAYOUT(create_reserved_qpn_in, 0x100);

CONSTANT(MLX5_OBJ_TYPE_AV_QP_MAPPING, 0x3a);
LAYOUT(create_av_qp_mapping_in, 0x280);
BIT_FIELD(create_av_qp_mapping_in, mapping, 0x80, 0x200);
BIT_FIELD(av_qp_mapping, qpn, 0x60, 32);
BIT_FIELD(av_qp_mapping, remote_address_vector, 0x80, 0x180);
BIT_FIELD(ud_av, sl_or_eth_prio, 0x064, 4);
BIT_FIELD(ud_av, src_addr_index, 0x0e4, 8);
BIT_FIELD(ud_av, rgid_or_rip, 0x100, 128);
