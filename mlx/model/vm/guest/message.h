/*
 * What mlxsim and its agent in the guest say to each other, over one virtio port each way. The
 * port into the guest carries the first four messages, in order, and then CMD's standard input.
 */
#ifndef SIM_VM_GUEST_MESSAGE_H
#define SIM_VM_GUEST_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum guest_port {
	PORT_INTO_GUEST = 1,
	PORT_OUT_OF_GUEST = 2,
};

#define HEARTBEAT_MS 1000

enum message_type {
	MESSAGE_DIRECTORY,
	MESSAGE_ENVIRONMENT, /* an argz vector */
	MESSAGE_JOIN_OUTPUT, /* a bool: stdout and stderr are one file, so order matters */
	MESSAGE_COMMAND,     /* an argz vector */

	MESSAGE_HEARTBEAT, /* the first says that CMD has started */
	MESSAGE_STDOUT,
	MESSAGE_STDERR,
	MESSAGE_EXIT, /* an int, as from waitpid() */
};

struct message {
	enum message_type type;
	size_t length;
	char *bytes; /* from malloc, with a NUL after the last */
};

/* Each of these blocks, and returns false if a stream fails or ends. */
bool message_send(int fd, enum message_type type, const void *bytes, size_t length);
bool message_receive(int fd, struct message *message);
bool write_all(int fd, const void *bytes, size_t length);
bool read_all(int fd, void *bytes, size_t length);

/* Copies until either side ends. */
void copy_stream(int to, int from);

#endif
