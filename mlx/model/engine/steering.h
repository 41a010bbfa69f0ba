/* Flow rules and RSS: which receive queues get an Ethernet frame. */
#ifndef SIM_ENGINE_STEERING_H
#define SIM_ENGINE_STEERING_H

#include "engine/frame.h"
#include "engine/qp.h"

#define RSS_KEY_BYTES 40
#define MAX_WRAPPER_BYTES 128

struct rss {
	struct qp **queues;
	uint32_t queue_count; /* a power of two */
	uint64_t fields;      /* enum ibv_rx_hash_fields */
	uint8_t key[RSS_KEY_BYTES];
};

struct flow_counter {
	uint64_t packets, bytes;
};

/* The headers of a tunnel, which go in front of a frame. */
struct wrapper {
	size_t length;
	uint8_t bytes[MAX_WRAPPER_BYTES];
};

enum flow_kind {
	FLOW_SNIFFER,	/* sees every frame, and takes none away */
	FLOW_NORMAL,	/* of those that match, the ones with the lowest priority number take it */
	FLOW_LEFTOVERS, /* takes what no normal rule took */
};

struct flow {
	enum flow_kind kind;
	uint16_t priority;
	bool egress;
	bool passes_on; /* lets later rules have the frame too */
	bool drops;
	struct frame_fields value, mask;
	uint32_t tag;
	struct flow_counter *counter;
	const struct wrapper *wrapper;
	const void *transport_domain;
	bool hears_own_unicast, hears_own_multicast; /* from QPs of that same domain */
	struct qp *qp;				     /* or NULL, with `rss` set */
	const struct rss *rss;
};

/* The flow stays the caller's, and must outlive its removal. */
void steering_add(struct adapter *adapter, struct flow *flow);
void steering_remove(struct adapter *adapter, struct flow *flow);

/* Returns the egress rule that takes the frame, or NULL. */
const struct flow *steering_send(struct adapter *adapter, const struct frame *frame);
void steering_receive(struct adapter *adapter, const struct frame *frame, const struct qp *sender);

#endif
