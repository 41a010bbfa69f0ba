/* Waits on descriptors. GLib's main loop cannot sleep for less than a millisecond. */
#ifndef SIM_UVERBS_LOOP_H
#define SIM_UVERBS_LOOP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct watch {
	int fd;
	void (*ready)(void *subject, uint32_t events);
	void *subject;
};

int loop_create(void);
void loop_add(int loop, struct watch *watch, uint32_t events);
void loop_change(int loop, struct watch *watch, uint32_t events);
/* Also closes the descriptor. */
void loop_remove(int loop, struct watch *watch);
/* Serves at most one descriptor, waiting up to `timeout_ns`, or NEVER. Returns whether it did. */
bool loop_serve(int loop, uint64_t timeout_ns);

#endif
