/* The guest's log: what its kernel, its start-up scripts and QEMU print. */
#ifndef SIM_VM_CONSOLE_H
#define SIM_VM_CONSOLE_H

#include <glib.h>
#include <stdbool.h>

struct console {
	int socket;
	GString *log;
	bool ended; /* QEMU has gone */
};

void console_init(struct console *console, int socket);
void console_release(struct console *console);
/* Waits for more of the log. */
void console_read(struct console *console);
/* Whether the kernel has reported a warning, a bug, a stall or a panic. */
bool console_shows_trouble(const struct console *console);
void console_print(const struct console *console);

#endif
