/*
 * mlxv run: preloads the stand-in, and becomes the command. The stand-in has libmlx5's SONAME, so a
 * program that links libmlx5 gets ours in its place and stock never sees the device.
 */
#include <argp.h>
#include <err.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mlx/mlxv/command.h"

/* As env(1) has them. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

static char *joined(const char *first, char separator, const char *second)
{
	char *text;

	if (asprintf(&text, "%s%c%s", first, separator, second) < 0)
		err(EXIT_OWN_FAILURE, "cannot build the environment");
	return text;
}

/* It is found from our own place, so that a build tree and an installation both work. */
static char *find_stand_in(void)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *path, *resolved;

	if (!self)
		err(EXIT_OWN_FAILURE, "cannot find my own file through /proc/self/exe");
	path = joined(dirname(self), '/', STAND_IN_FROM_BINDIR);
	resolved = realpath(path, NULL);
	if (!resolved)
		err(EXIT_OWN_FAILURE, "cannot find the provider at %s", path);
	if (strpbrk(resolved, ":;$"))
		errx(EXIT_OWN_FAILURE,
		     "the dynamic loader cannot take a path with : ; or $ in it: %s", resolved);
	free(path);
	free(self);
	return resolved;
}

static bool is_listed(const char *list, const char *entry)
{
	size_t length = strlen(entry);

	for (const char *at = list; (at = strstr(at, entry)); at++)
		if ((at == list || at[-1] == ':') && (!at[length] || at[length] == ':'))
			return true;
	return false;
}

static void extend(const char *variable, const char *entry, bool at_front)
{
	const char *list = getenv(variable);
	char *longer = NULL;

	if (list && is_listed(list, entry))
		return;
	if (list && *list)
		longer = at_front ? joined(entry, ':', list) : joined(list, ':', entry);
	if (setenv(variable, longer ? longer : entry, true))
		err(EXIT_OWN_FAILURE, "cannot set %s", variable);
	free(longer);
}

static void prepare_environment(void)
{
	char *path = find_stand_in();

	/* Last, as a sanitizer's runtime must be first. The list splits at spaces; a search does
	 * not. */
	extend("LD_PRELOAD", strchr(path, ' ') ? strrchr(path, '/') + 1 : path, false);
	/* This also serves programs that dlopen libmlx5.so by that name. */
	extend("LD_LIBRARY_PATH", dirname(path), true);
	free(path);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse(int key, char *word, struct argp_state *state)
{
	char ***command = state->input;

	(void)word;
	if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "no command to run");
	if (key != ARGP_KEY_ARGS)
		return ARGP_ERR_UNKNOWN;
	*command = state->argv + state->next;
	return 0;
}

int command_run(int argc, char **argv)
{
	static const struct argp usage = {
		.parser = parse,
		.args_doc = "-- COMMAND [ARGUMENT...]",
		.doc = "Run COMMAND and its children on the mlxv provider.",
	};
	char **command = NULL;

	if (argp_parse(&usage, argc, argv, ARGP_IN_ORDER, NULL, &command) || !command)
		return EXIT_USAGE;
	prepare_environment();
	execvp(command[0], command);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "cannot run %s", command[0]);
}
