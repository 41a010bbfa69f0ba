/*
 * mlxv enable and mlxv disable: add our line to stock's file, and take it out again. Every other
 * byte stays as it is, so no backup is needed. One in that folder would load stock again.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mlx/command/command.h"
#include "mlx/command/config.h"
#include "mlx/command/parts.h"

static const char *parse_folder(int argc, char **argv, const char *purpose)
{
	const struct argp usage = {
		.doc = purpose,
		.children = (const struct argp_child[]){ { .argp = &config_option }, { 0 } },
	};
	const char *folder;

	argp_parse(&usage, argc, argv, 0, NULL, (void *)&folder);
	return folder;
}

static char *existing_file(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	char *resolved = realpath(path, NULL);

	if (!resolved && errno != ENOENT)
		err(EXIT_FAILURE, "cannot reach %s", path);
	return resolved;
}

static struct stat status_of(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		err(EXIT_FAILURE, "cannot examine %s", path);
	return status;
}

/* A program that starts meanwhile reads either the old text or the new. */
static void replace_file(const char *path, const char *text)
{
	struct stat old = status_of(path);
	g_autoptr(GError) error = NULL;

	if (access(path, W_OK))
		err(EXIT_FAILURE, "cannot change %s (run this as root)", path);
	umask(0);
	if (!g_file_set_contents_full(path, text, -1,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      (int)(old.st_mode & ACCESSPERMS), &error))
		errx(EXIT_FAILURE, "%s", error->message);
	if (chown(path, old.st_uid, old.st_gid))
		err(EXIT_FAILURE, "cannot give %s back to its owner", path);
}

/* Leaves `our_line`, which may be null, as the only one of ours. Returns whether that is news. */
static bool set_our_line(const char *path, char *our_line)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	g_autofree char *before = NULL, *after = NULL;
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) lines = config_read_lines(path, &error);

	if (!lines)
		errx(EXIT_FAILURE, "%s", error->message);
	for (char **line = lines; *line; line++)
		if (!line_loads_us(*line))
			g_ptr_array_add(kept, *line);
	if (our_line) {
		/* The file goes on ending with a newline, or without, so that disabling restores
		 * it. */
		bool ends_in_newline = kept->len && !*(char *)kept->pdata[kept->len - 1];

		g_ptr_array_insert(kept, (int)kept->len - ends_in_newline, our_line);
	}
	g_ptr_array_add(kept, NULL);
	before = g_strjoinv("\n", lines);
	after = g_strjoinv("\n", (char **)kept->pdata);
	if (!strcmp(before, after))
		return false;
	replace_file(path, after);
	return true;
}

static char *line_for_plugin(uid_t config_owner)
{
	g_autofree char *plugin = plugin_path();
	g_autofree char *driver = driver_name(plugin);
	uid_t owner;

	if (access(plugin, R_OK))
		err(EXIT_FAILURE, "only an installed mlxv can be enabled: %s", plugin);
	if (strpbrk(plugin, " \t\n"))
		errx(EXIT_FAILURE, "libibverbs cannot take a path with white space in it: %s",
		     plugin);
	owner = status_of(plugin).st_uid;
	if (owner != 0 && owner != config_owner)
		errx(EXIT_FAILURE,
		     "every verbs program would load %s, which user %u can change; install mlxv as root",
		     plugin, owner);
	return g_strdup_printf("driver %s # `mlxv disable` removes this line", driver);
}

static int enable_without_stock(const char *folder)
{
	g_autofree char *standby = existing_file(folder, STANDBY_FILE);

	if (!standby)
		errx(EXIT_FAILURE,
		     "%s has neither " STOCK_FILE " nor " STANDBY_FILE
		     "; install mlxv under /usr or /usr/local, or name the folder with --config-dir",
		     folder);
	printf("Nothing to change: there is no " STOCK_FILE ", so %s already loads mlxv.\n",
	       standby);
	return EXIT_SUCCESS;
}

int command_enable(int argc, char **argv)
{
	const char *folder = parse_folder(argc, argv, "Put mlxv ahead of stock, system-wide.");
	g_autofree char *path = existing_file(folder, STOCK_FILE);
	g_autofree char *rivals = config_rivals(folder);
	g_autofree char *line = NULL;

	if (rivals)
		errx(EXIT_FAILURE,
		     "stock is also loaded by %s, and directory order would pick the provider; move that out of %s",
		     rivals, folder);
	if (!path)
		return enable_without_stock(folder);
	line = line_for_plugin(status_of(path).st_uid);
	printf("mlxv %s enabled in %s, for programs started from now on.\n",
	       set_our_line(path, line) ? "is now" : "was already", path);
	puts("Programs that link libmlx5 (perftest, UCX, DPDK) stay on stock unless started with `mlxv run`.");
	return EXIT_SUCCESS;
}

int command_disable(int argc, char **argv)
{
	const char *folder = parse_folder(argc, argv, "Give the devices back to stock.");
	g_autofree char *path = existing_file(folder, STOCK_FILE);

	if (!path)
		printf("Nothing to change: there is no %s/" STOCK_FILE ".\n", folder);
	else if (set_our_line(path, NULL))
		printf("mlxv is now disabled in %s, for programs started from now on.\n", path);
	else
		printf("mlxv was not enabled in %s.\n", path);
	return EXIT_SUCCESS;
}
