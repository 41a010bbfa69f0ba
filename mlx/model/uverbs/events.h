/* Carries the engine's events to the clients that own the objects. */
#ifndef SIM_UVERBS_EVENTS_H
#define SIM_UVERBS_EVENTS_H

#include "uverbs/channel.h"

/* Where one object's events of one kind go. */
struct subscription {
	struct channel *channel; /* or NULL */
	uint64_t element;
	uint32_t posted;
};

extern const struct adapter_events uverbs_events;

void subscription_start(struct subscription *subscription, struct channel *channel,
			uint64_t element);
/* Returns how many events the client has read, and so must acknowledge. The rest vanish. */
uint32_t subscription_end(struct subscription *subscription);

/* Tells every context on the device. */
void events_broadcast(struct device *device, enum ibv_event_type type, uint64_t element);

#endif
