/* Ethernet frames for raw packet QPs. An endpoint's MAC address follows from its id. */
#pragma once

#include <infiniband/verbs.h>

enum {
	LONGEST_FRAME_HEADER = 94 /* Ethernet, IPv4, and TCP with every option byte */
};

/* Writes a TCP segment with random options and payload. Returns the length of its headers. */
uint32_t write_frame(uint8_t *frame, unsigned int receiver_id, uint32_t payload_length);

struct ibv_flow *steer_frames(struct ibv_qp *qp, unsigned int receiver_id);
