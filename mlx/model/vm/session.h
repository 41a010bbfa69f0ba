/*
 * The host's side of CMD: it sends the agent the command and standard input, and passes on the
 * output. That can block for as long as the caller likes, so each direction has a thread, and the
 * adapters never wait.
 */
#ifndef SIM_VM_SESSION_H
#define SIM_VM_SESSION_H

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

struct session {
	int out_of_guest;
	GThread *receiver;

	int ended;	     /* an eventfd, readable once CMD's status is in or QEMU has gone */
	atomic_bool started; /* the guest has got as far as CMD */
	atomic_bool heard;   /* the agent has spoken since session_is_alive() last asked */
	atomic_bool writing; /* the receiver is passing output on, so is not listening */
	bool has_status;
	int wait_status;
};

void session_start(struct session *session, char **command, int into_guest, int out_of_guest);
bool session_is_alive(struct session *session);
/* Call once QEMU has gone. Afterwards `has_status` and `wait_status` are valid. */
void session_finish(struct session *session);

#endif
