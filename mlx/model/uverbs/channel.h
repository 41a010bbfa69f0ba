/* An event channel, for completions or for asynchronous events: a pipe that the client reads. */
#ifndef SIM_UVERBS_CHANNEL_H
#define SIM_UVERBS_CHANNEL_H

#include "uverbs/process.h"

enum channel_kind {
	CHANNEL_COMPLETION,
	CHANNEL_ASYNC,
	CHANNEL_DEVX_EVENTS,
	CHANNEL_DEVX_ANSWERS,
};

struct channel {
	struct kernel *kernel;
	enum channel_kind kind;
	uint64_t inode;
	struct watch pipe; /* its fd is -1 once closed */
	GQueue backlog;	   /* of GBytes: events that the pipe had no room for */
	bool omits_data;   /* a DEVX event is only its cookie */
	unsigned int references;
};

/* The channel lives while its read end is open anywhere, and while it is referenced. */
struct channel *channel_create(struct kernel *kernel, enum channel_kind kind, int *read_end);
/* Returns NULL unless the process's descriptor is a channel of that kind. */
struct channel *channel_find(const struct process *process, int64_t fd, enum channel_kind kind);
/* Both take NULL. */
struct channel *channel_ref(struct channel *channel);
void channel_unref(struct channel *channel);
void channel_close(struct channel *channel);
void channels_close_all(struct kernel *kernel);

/* Returns whether the channel is open. An event is at most PIPE_BUF long. */
bool channel_post_bytes(struct channel *channel, const void *event, size_t length);
/* A completion channel ignores the type. Returns whether the channel is open. */
bool channel_post(struct channel *channel, uint64_t element, uint32_t type);
/* Takes back the element's events that the client has not read, and returns their number. */
uint32_t channel_withdraw(struct channel *channel, uint64_t element);

#endif
