/* Ethernet frames with IPv4 inside, and the flow rules that steer them to a raw packet QP. */
#pragma once

#include "harness/transfer.h"

#include <netinet/in.h>

enum {
	LONGEST_FRAME = 1514,
	TCP_FRAME_HEADERS = 54,
	UDP_FRAME_HEADERS = 42,
};

/* The addresses are fixed: locally administered MACs, and the IP network kept for documentation. */
struct frame_spec {
	bool tcp; /* or else UDP */
	uint16_t source_port, destination_port;
	uint16_t vlan;
	uint16_t ip_id;
	uint32_t sequence;
	size_t body_length;
	const void *body; /* by default a new pattern */
	bool zero_checksums;
};

struct frame {
	uint8_t bytes[LONGEST_FRAME];
	uint32_t length;
};

#define FRAME(...) frame_new((struct frame_spec){ __VA_ARGS__ })
/* Owned by the case. */
struct frame *frame_new(struct frame_spec spec);
#define FRAME_SHAPE(frame, ...) SHAPE(SEND, (frame)->length, .payload = (frame)->bytes, __VA_ARGS__)

/* Matches these frames: all of them, or only UDP to one port. A lower priority wins. */
struct rule {
	uint16_t udp_port;
	uint16_t priority;
	const struct ibv_flow_spec *action;
};

#define STEER(qp, ...) OWN(try_steer(qp, (struct rule){ __VA_ARGS__ }))
struct ibv_flow *try_steer(struct ibv_qp *qp, struct rule rule);
