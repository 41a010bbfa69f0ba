/* Collects the guest's log, and looks in it for the kernel's reports of trouble. */
#include "vm/console.h"

#include <stdio.h>
#include <unistd.h>

/*
 * Most of these come with a panic, but not all. A driver's complaint about a caller's mistake is
 * not among them: tests make such mistakes on purpose.
 */
#define TROUBLE "^\\[[ 0-9.]+\\] (rcu: |watchdog: )?(WARNING:|BUG:|INFO:|Kernel panic)"

void console_init(struct console *console, int socket)
{
	*console = (struct console){ .socket = socket, .log = g_string_new(NULL) };
}

void console_release(struct console *console)
{
	g_string_free(console->log, true);
}

void console_read(struct console *console)
{
	char chunk[BUFSIZ];
	ssize_t count = read(console->socket, chunk, sizeof(chunk));

	console->ended = count <= 0;
	for (ssize_t i = 0; i < count; i++)
		if (chunk[i] && chunk[i] != '\r')
			g_string_append_c(console->log, chunk[i]);
}

bool console_shows_trouble(const struct console *console)
{
	return g_regex_match_simple(TROUBLE, console->log->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

void console_print(const struct console *console)
{
	g_auto(GStrv) lines = g_strsplit(console->log->str, "\n", 0);

	for (char **line = lines; *line; line++)
		if (**line)
			fprintf(stderr, "guest: %s\n", *line);
}
