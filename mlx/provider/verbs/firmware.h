/* What only a firmware command can tell or change. Without DEVX, capabilities read as absent. */
#pragma once

#include <pthread.h>

#include "mlx/provider/verbs/devx.h"

enum capability_page {
	GENERAL_CAPABILITIES = 0x00,
	PAGING_CAPABILITIES = 0x02,
	ATOMIC_CAPABILITIES = 0x03,
	MORE_CAPABILITIES = 0x20,
};

/* As much of a page as we ever look at. */
#define CAPABILITY_WORDS WORDS(0x800)

/* Fields of the general page. */
#define HAS_MORE_CAPABILITIES FIELD(0x20, 1)
#define CAN_TELL_DATA_ORDER FIELD(0x62, 1)
#define LOG_LONGEST_COPY FIELD(0x6b, 5)
#define HAS_QP_EXTENSION FIELD(0x122, 1)
#define LOG_DC_READS_AS_REQUESTER FIELD(0x12a, 6)
#define LOG_DC_READS_AS_RESPONDER FIELD(0x13a, 6)
#define CAN_CHANGE_UDP_PORT FIELD(0x151, 1)
#define CAN_CHANGE_LAG_PORT FIELD(0x152, 1)
#define COPIES_ON_ANY_QP FIELD(0x153, 1)
#define HAS_PORT_AFFINITY FIELD(0x278, 1)
#define LAG_PORTS FIELD(0x27c, 4)
#define UD_OUT_OF_ORDER FIELD(0x330, 1)
#define UC_OUT_OF_ORDER FIELD(0x331, 1)
#define XRC_OUT_OF_ORDER FIELD(0x332, 1)
#define DC_OUT_OF_ORDER FIELD(0x333, 1)
#define RC_OUT_OF_ORDER FIELD(0x334, 1)
#define HAS_GENERAL_OBJECT(type) FIELD(0x43f - (type), 1)
#define COPIES_ON_ENABLED_QP FIELD(0x748, 1)

/* Each context asks for the general page when it first needs it. */
struct general_page {
	pthread_mutex_t mutex;
	bool known;
	__be32 words[CAPABILITY_WORDS];
};

/* Returns an errno value. A caller that would refuse for want of a capability asks this first. */
int firmware_learn_capabilities(struct ibv_context *context);
/* Returns 0 while the capabilities cannot be learnt. */
uint32_t firmware_capability(struct ibv_context *context, struct field field);
/* Returns an errno value. A page that is not to be had is all zero, and is no error. */
int firmware_read_page(struct ibv_context *context, enum capability_page page,
		       __be32 words[CAPABILITY_WORDS]);

struct ibv_pci_atomic_caps firmware_pci_atomics(struct ibv_context *context);

/* A change to one field of a QP that leaves it in its state. */
enum qp_change {
	CHANGE_COPY_ENGINE, /* in INIT; the others in RTS */
	CHANGE_LAG_PORT,
	CHANGE_UDP_PORT,
	CHANGE_STREAM_TO_RESET,
};

/* These return an errno value. */
int firmware_change_qp(struct ibv_qp *qp, enum qp_change change, uint32_t value);
int firmware_qp_lag_port(struct ibv_qp *qp, uint32_t *port);

/* Whether the QP places each message's bytes in ascending order. */
bool firmware_data_in_order(struct ibv_qp *qp);
