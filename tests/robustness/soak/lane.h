/* Links that share two CQs and an SRQ. Threads take turns at driving a lane. */
#pragma once

#include <pthread.h>

#include "link.h"

enum {
	LINKS_PER_LANE = 16,
};

struct lane {
	pthread_mutex_t turn;
	struct link_ends ends;
	struct link links[LINKS_PER_LANE];
	unsigned int rounds;
};

void lane_open(struct lane *lane, const struct adapter *from, const struct adapter *to);
void lane_close(struct lane *lane);

enum lane_state {
	LANE_MOVED,
	LANE_WAITS,
	LANE_IS_DONE,
};

/* One round of posting and polling, until `quota` messages have arrived and none is under way. */
enum lane_state lane_drive(struct lane *lane, uint64_t quota);
/* This needs no turn, so it meets the lane's driver inside the provider. */
void lane_resize(struct lane *lane, bool large);
