/*
 * Every operation that a send queue can carry, one row each. Sizing a ring, checking a request,
 * writing its WQE, completing it and explaining its failure all read this table.
 */
#pragma once

#include <stdalign.h>

#include "mlx/provider/hw/wqe.h"

/* What kind of QP a send queue belongs to. Each is a bit, so that a row can name several. */
enum transport {
	TRANSPORT_RC = 1 << 0,
	TRANSPORT_UC = 1 << 1,
	TRANSPORT_XRC = 1 << 2,
	TRANSPORT_DC = 1 << 3,
	TRANSPORT_UD = 1 << 4,
	TRANSPORT_IPOIB = 1 << 5, /* a UD QP with a source QPN, which libmlx5 calls an underlay */
	TRANSPORT_RAW = 1 << 6,

	CONNECTED = TRANSPORT_RC | TRANSPORT_UC,
	RELIABLE = TRANSPORT_RC | TRANSPORT_XRC | TRANSPORT_DC,
	REMOTE_ACCESS = RELIABLE | TRANSPORT_UC,
	DATAGRAMS = TRANSPORT_UD | TRANSPORT_IPOIB,
	FRAMES = TRANSPORT_IPOIB | TRANSPORT_RAW,
	ADDRESSED = TRANSPORT_XRC | TRANSPORT_DC | DATAGRAMS, /* each request names its peer */
	ANY_TRANSPORT = REMOTE_ACCESS | DATAGRAMS | FRAMES,
};

/* How the segments before the payload are written. */
enum header {
	HEADER_PLAIN, /* a remote address or nothing, and maybe an immediate */
	HEADER_ATOMIC,
	HEADER_INVALIDATE, /* the key for the peer to invalidate is the immediate */
	HEADER_UMR,
	HEADER_LSO,
	HEADER_DIRECT, /* by the operation's own builder */
};

/* What a request's SGEs mean. Bits again, since a batch keeps them among its own. */
enum payload_rule {
	NO_PAYLOAD = 0,
	PAYLOAD_GATHER = 1 << 0,  /* bytes to send, which may be inline */
	PAYLOAD_SCATTER = 1 << 1, /* room for what is read */
	PAYLOAD_RESULT = 1 << 2,  /* room for an atomic's old value */
	PAYLOAD_LSO = 1 << 3,	  /* bytes to send, which the adapter cuts into frames */
	ANY_PAYLOAD = PAYLOAD_GATHER | PAYLOAD_SCATTER | PAYLOAD_RESULT | PAYLOAD_LSO,
};

/* An ibv_wr_opcode is the number of its row. Operations that verbs has no name for follow. */
enum {
	VERBS_OPCODES = 16,
	OPCODE_MKEY_CONFIGURE = VERBS_OPCODES,
	OPCODE_MEMCPY,
	OPCODE_RAW_WQE,
	OPCODE_TAG_LIST,
	OPCODES = 32,
};

#define OPCODE_BIT(opcode) (1U << (opcode))

struct opcode {
	alignas(32) uint8_t hardware;
	uint8_t header;
	uint8_t header_ds; /* at most, with the control segment but not the transport's */
	uint8_t payload;
	uint8_t transports;
	uint8_t wc_opcode;
	uint8_t wc_flags;
	uint32_t immediate_mask;
	uint64_t send_ops_flags; /* that ask for it, in verbs' attributes or in the direct ones */
	const char *name;
};

#define UMR_HEADER_DS \
	(1 + DS_OF(struct mlx5_wqe_umr_ctrl_seg) + DS_OF(struct mlx5_wqe_mkey_context_seg))
/* A bind adds one translation entry, padded to a WQEBB. */
#define BIND_DS (UMR_HEADER_DS + DS_PER_WQEBB)
/* The longest of HEADER_PLAIN, and the longest that a payload follows on a connected QP. */
#define PLAIN_MOST_DS 2
#define ATOMIC_DS 3

#define VERB(name, hardware, header, ds, payload, transports, completion, immediate) \
	[IBV_WR_##name] = { MLX5_OPCODE_##hardware,                                  \
			    HEADER_##header,                                         \
			    ds,                                                      \
			    payload,                                                 \
			    transports,                                              \
			    IBV_WC_##completion,                                     \
			    (immediate) ? IBV_WC_WITH_IMM : 0,                       \
			    (immediate) ? UINT32_MAX : 0,                            \
			    IBV_QP_EX_WITH_##name,                                   \
			    #name }
#define DIRECT(name, hardware, ds, transports, completion, flags) \
	[OPCODE_##name] = { MLX5_OPCODE_##hardware,               \
			    HEADER_DIRECT,                        \
			    ds,                                   \
			    NO_PAYLOAD,                           \
			    transports,                           \
			    completion,                           \
			    0,                                    \
			    0,                                    \
			    flags,                                \
			    #name }

/* clang-format off */
static const struct opcode opcodes[OPCODES] = {
/*   name                  hardware        header      DS         payload          transports     completion  immediate */
VERB(RDMA_WRITE,           RDMA_WRITE,     PLAIN,      2,         PAYLOAD_GATHER,  REMOTE_ACCESS, RDMA_WRITE, false),
VERB(RDMA_WRITE_WITH_IMM,  RDMA_WRITE_IMM, PLAIN,      2,         PAYLOAD_GATHER,  REMOTE_ACCESS, RDMA_WRITE, true),
VERB(SEND,                 SEND,           PLAIN,      1,         PAYLOAD_GATHER,  ANY_TRANSPORT, SEND,       false),
VERB(SEND_WITH_IMM,        SEND_IMM,       PLAIN,      1,         PAYLOAD_GATHER,  ANY_TRANSPORT & ~FRAMES, SEND, true),
VERB(SEND_WITH_INV,        SEND_INVAL,     INVALIDATE, 1,         PAYLOAD_GATHER,  REMOTE_ACCESS, SEND,       false),
VERB(RDMA_READ,            RDMA_READ,      PLAIN,      2,         PAYLOAD_SCATTER, RELIABLE,      RDMA_READ,  false),
VERB(ATOMIC_CMP_AND_SWP,   ATOMIC_CS,      ATOMIC,     ATOMIC_DS, PAYLOAD_RESULT,  RELIABLE,      COMP_SWAP,  false),
VERB(ATOMIC_FETCH_AND_ADD, ATOMIC_FA,      ATOMIC,     ATOMIC_DS, PAYLOAD_RESULT,  RELIABLE,      FETCH_ADD,  false),
VERB(LOCAL_INV,            UMR,            UMR,        BIND_DS,   NO_PAYLOAD,      REMOTE_ACCESS, LOCAL_INV,  false),
VERB(BIND_MW,              UMR,            UMR,        BIND_DS,   NO_PAYLOAD,      REMOTE_ACCESS, BIND_MW,    false),
VERB(TSO,                  TSO,            LSO,        1,         PAYLOAD_LSO,     TRANSPORT_RAW, TSO,        false),

/*     name            hardware      DS            transports                   completion         send_ops_flags */
DIRECT(MKEY_CONFIGURE, UMR,          BIND_DS,      TRANSPORT_RC,                MLX5DV_WC_UMR,     MLX5DV_QP_EX_WITH_MKEY_CONFIGURE |
											   MLX5DV_QP_EX_WITH_MR_LIST |
											   MLX5DV_QP_EX_WITH_MR_INTERLEAVED),
DIRECT(MEMCPY,         MMO,          1,            TRANSPORT_RC | TRANSPORT_DC, MLX5DV_WC_MEMCPY,  MLX5DV_QP_EX_WITH_MEMCPY),
DIRECT(RAW_WQE,        NOP,          1,            ANY_TRANSPORT,               MLX5DV_WC_RAW_WQE, MLX5DV_QP_EX_WITH_RAW_WQE),
DIRECT(TAG_LIST,       TAG_MATCHING, 1,            TRANSPORT_RC,                IBV_WC_TM_SYNC,    0),
};
/* clang-format on */

INLINE bool fetches(enum payload_rule rule)
{
	return rule & (PAYLOAD_SCATTER | PAYLOAD_RESULT);
}

/* For a WQE that the caller wrote. An opcode that we lack gets the row of raw WQEs. */
INLINE const struct opcode *opcode_with(uint8_t hardware)
{
	for (const struct opcode *row = opcodes; row < opcodes + OPCODES; row++)
		if (row->hardware == hardware && row->name)
			return row;
	return &opcodes[OPCODE_RAW_WQE];
}
