/* An epoll set. It serves one descriptor at a time, so a callback may remove any watch. */
#include "uverbs/loop.h"

#include <err.h>
#include <poll.h>
#include <unistd.h>

#include "engine/exit_status.h"
#include "engine/timer.h"

int loop_create(void)
{
	int loop = epoll_create1(EPOLL_CLOEXEC);

	if (loop < 0)
		err(EXIT_MODEL_FAILURE, "cannot create an epoll set");
	return loop;
}

static void control(int loop, int operation, struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	if (epoll_ctl(loop, operation, watch->fd, &event))
		err(EXIT_MODEL_FAILURE, "cannot watch a descriptor");
}

void loop_add(int loop, struct watch *watch, uint32_t events)
{
	control(loop, EPOLL_CTL_ADD, watch, events);
}

void loop_change(int loop, struct watch *watch, uint32_t events)
{
	control(loop, EPOLL_CTL_MOD, watch, events);
}

void loop_remove(int loop, struct watch *watch)
{
	control(loop, EPOLL_CTL_DEL, watch, 0);
	close(watch->fd);
	watch->fd = -1;
}

bool loop_serve(int loop, uint64_t timeout_ns)
{
	struct timespec timeout = { (time_t)(timeout_ns / NS_PER_S),
				    (long)(timeout_ns % NS_PER_S) };
	struct pollfd set = { .fd = loop, .events = POLLIN };
	struct epoll_event event;
	const struct watch *watch;

	if (timeout_ns && ppoll(&set, 1, timeout_ns == NEVER ? NULL : &timeout, NULL) <= 0)
		return false;
	if (epoll_wait(loop, &event, 1, 0) <= 0)
		return false;
	watch = event.data.ptr;
	watch->ready(watch->subject, event.events);
	return true;
}
