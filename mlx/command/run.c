/*
 * mlxv run: names the libraries of mlx/command/startup in the environment, and becomes the command.
 * They do nothing until a process loads libibverbs' providers.
 */
#include <argp.h>
#include <dlfcn.h>
#include <err.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mlx/command/command.h"
#include "mlx/command/parts.h"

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

static void check_part(const char *path)
{
	if (access(path, R_OK))
		err(EXIT_OWN_FAILURE, "cannot find the provider at %s", path);
	if (strpbrk(path, ":;$"))
		errx(EXIT_OWN_FAILURE,
		     "the dynamic loader cannot take a path with : ; or $ in it: %s", path);
}

static void search_folder_of(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);

	extend("LD_LIBRARY_PATH", folder, false);
}

static void add_preload(const char *path)
{
	/* The list splits at spaces, so a path that has one is left to the loader's search. */
	if (strchr(path, ' ')) {
		search_folder_of(path);
		path = basename(path);
	}
	/* Last, as a sanitizer's runtime that the user preloads must be first. */
	extend("LD_PRELOAD", path, false);
}

static void add_driver(const char *path)
{
	g_autofree char *driver = driver_name(path);
	/* libibverbs reads the older name only in the absence of the newer. */
	bool older = getenv("IBV_DRIVERS") && !getenv("RDMAV_DRIVERS");

	extend(older ? "IBV_DRIVERS" : "RDMAV_DRIVERS", driver, true);
}

static bool stock_is_installed(void)
{
	return dlopen("libmlx5.so.1", RTLD_LAZY);
}

static void prepare_environment(void)
{
	g_autofree char *stand_in = stand_in_path();
	g_autofree char *preload = preload_path();
	g_autofree char *usher = usher_path();

	check_part(stand_in);
	check_part(preload);
	check_part(usher);
	/* An outer `mlxv run` has done it all, and one process has room for one installation. */
	if (strstr(getenv("LD_PRELOAD") ?: "", basename(preload)))
		return;
	add_preload(preload);
	add_driver(usher);
	/* Only then, since the search would hide a libmlx5 that a program finds by its RUNPATH. */
	if (!stock_is_installed())
		search_folder_of(stand_in);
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
