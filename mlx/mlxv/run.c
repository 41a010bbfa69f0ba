/*
 * mlxv run: preloads the stand-in, and becomes the command. The stand-in has libmlx5's SONAME, so a
 * program that links libmlx5 gets ours in its place and stock never sees the device.
 */
#include <argp.h>
#include <err.h>
#include <glib.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mlx/mlxv/command.h"
#include "mlx/mlxv/parts.h"

/* As env(1) has them. */
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

static void extend(const char *variable, const char *entry, bool at_front)
{
	const char *list = getenv(variable) ?: "";
	g_auto(GStrv) entries = g_strsplit(list, ":", 0);
	g_autofree char *longer =
		g_strjoin(":", at_front ? entry : list, at_front ? list : entry, NULL);

	if (!g_strv_contains((const char *const *)entries, entry) &&
	    setenv(variable, *list ? longer : entry, true))
		err(EXIT_OWN_FAILURE, "cannot set %s", variable);
}

static void prepare_environment(void)
{
	g_autofree char *path = stand_in_path();

	if (access(path, R_OK))
		err(EXIT_OWN_FAILURE, "cannot find the provider at %s", path);
	if (strpbrk(path, ":;$"))
		errx(EXIT_OWN_FAILURE,
		     "the dynamic loader cannot take a path with : ; or $ in it: %s", path);
	/*
	 * Last, as a sanitizer's runtime must be first. This list splits at spaces, so a path that
	 * has one is left to the search below.
	 */
	extend("LD_PRELOAD", strchr(path, ' ') ? strrchr(path, '/') + 1 : path, false);
	/* This also serves programs that dlopen libmlx5.so by that name. */
	extend("LD_LIBRARY_PATH", dirname(path), true);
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
