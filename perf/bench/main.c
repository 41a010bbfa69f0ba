/* mlxv-bench: compares the CPU cost of mlxv and stock libmlx5. This file reads the command line. */
#include "report.h"
#include "stepper.h"
#include "table.h"
#include "worker.h"

#include "support/must.h"

#include <locale.h>
#include <signal.h>

enum {
	EXIT_USAGE = 2,
	JSON_DIGITS = 8,
};

static struct {
	gboolean short_set;
	gboolean counts_only;
	gboolean times_only;
	gboolean list;
	gboolean version;
	char **groups;
	char *buffers;
	char *other_build;
	char *pattern;
	char *second_stock;
	char *json_path;
	char *worker_row;
	char *worker_provider;
	struct site site;
} options;

static const GOptionEntry option_entries[] = {
	{ "short", 's', 0, G_OPTION_ARG_NONE, &options.short_set, "Run only the commonest rows",
	  NULL },
	{ "rows", 'r', 0, G_OPTION_ARG_STRING, &options.pattern,
	  "Run only the rows whose names match", "REGEX" },
	{ "group", 'g', 0, G_OPTION_ARG_STRING_ARRAY, &options.groups,
	  "Run only the rows of this group; may be repeated", "NAME" },
	{ "device", 'd', 0, G_OPTION_ARG_STRING, &options.site.device,
	  "Run on this adapter, in loopback, and not on the model", "NAME" },
	{ "gid-index", 0, 0, G_OPTION_ARG_INT, &options.site.gid_index,
	  "The adapter's GID, for RoCE (default 0)", "N" },
	{ "buffers", 0, 0, G_OPTION_ARG_STRING, &options.buffers,
	  "Put the buffers beside a page that is not there", "page-start|page-end" },
	{ "times", 't', 0, G_OPTION_ARG_NONE, &options.times_only, "Count no instructions", NULL },
	{ "counts", 'c', 0, G_OPTION_ARG_NONE, &options.counts_only,
	  "Time nothing, which leaves out the rows without counts", NULL },
	{ "second-stock", 0, 0, G_OPTION_ARG_FILENAME, &options.second_stock,
	  "Also run the rdma-core installed here, and compare with the better stock", "PREFIX" },
	{ "other-build", 0, 0, G_OPTION_ARG_FILENAME, &options.other_build,
	  "Also time the mlxv that is built here", "DIR" },
	{ "json", 'j', 0, G_OPTION_ARG_FILENAME, &options.json_path, "Also write the results here",
	  "FILE" },
	{ "list", 'l', 0, G_OPTION_ARG_NONE, &options.list, "Only name the rows", NULL },
	{ "version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Print the version", NULL },
	{ "worker", 0, 0, G_OPTION_ARG_STRING, &options.worker_row,
	  "Serve requests for one row, under mlxsim --held or with --device", "ROW" },
	{ "provider", 0, 0, G_OPTION_ARG_STRING, &options.worker_provider,
	  "The provider that the worker must find", "stock|ours" },
	{ 0 },
};

static enum placement placement_named(const char *name)
{
	for (enum placement placement = 0; placement < PLACEMENT_COUNT; placement++)
		if (g_str_equal(name, placement_name(placement)))
			return placement;
	errx(EXIT_USAGE, "--buffers takes page-start or page-end, not '%s'", name);
}

static void check_group(const char *name)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (enum group group = 0; group < GROUP_COUNT; group++) {
		if (g_str_equal(name, groups[group].name))
			return;
		g_string_append_printf(names, " %s", groups[group].name);
	}
	errx(EXIT_USAGE, "there is no group '%s', only:%s", name, names->str);
}

static void check_options(void)
{
	if (!options.worker_row != !options.worker_provider)
		errx(EXIT_USAGE, "--worker and --provider go together");
	if (options.site.gid_index && !options.site.device)
		errx(EXIT_USAGE, "--gid-index needs --device");
	if (options.counts_only && (options.times_only || options.site.device))
		errx(EXIT_USAGE, "--counts goes with neither --times nor --device");
	if (options.counts_only && !stepper_works)
		errx(EXIT_USAGE, "--counts needs x86-64");
	for (char **name = options.groups; name && *name; name++)
		check_group(*name);
}

static void parse_options(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(
		context,
		"Compares the host CPU cost of mlxv and stock libmlx5, on mlxsim or an adapter.");
	g_option_context_add_main_entries(context, option_entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		errx(EXIT_USAGE, "%s", error->message);
	if (argc > 1)
		errx(EXIT_USAGE, "unexpected argument '%s'; --rows selects rows", argv[1]);
	if (options.version) {
		puts("mlxv-bench " MLXV_VERSION);
		exit(EXIT_SUCCESS);
	}
	check_options();
	if (options.buffers)
		options.site.placement = placement_named(options.buffers);
}

static bool is_selected(const struct row *row, const GRegex *pattern)
{
	if (options.worker_row)
		return g_str_equal(row->name, options.worker_row);
	if (options.groups &&
	    !g_strv_contains((const char *const *)options.groups, groups[row->group].name))
		return false;
	return (row->in_short_set || !options.short_set) &&
	       (groups[row->group].stepped || row_is_control(row) || !options.counts_only) &&
	       g_regex_match(pattern, row->name, 0, NULL);
}

static GArray *selected_rows(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GRegex) pattern =
		g_regex_new(options.pattern ? options.pattern : "", 0, 0, &error);
	GArray *rows = rows_list();

	if (!pattern)
		errx(EXIT_USAGE, "%s", error->message);
	for (unsigned int i = rows->len; i-- > 0;)
		if (!is_selected(&g_array_index(rows, struct row, i), pattern))
			g_array_remove_index(rows, i);
	if (rows->len == 0)
		errx(EXIT_USAGE, "no row matches; --list names them");
	return rows;
}

static char *checked_prefix(const char *prefix)
{
	g_autofree char *library = g_build_filename(prefix, "lib", "libmlx5.so.1", NULL);

	if (!g_file_test(library, G_FILE_TEST_EXISTS))
		errx(EXIT_USAGE, "--second-stock: there is no %s", library);

	char *path = MUST_GET(realpath(prefix, NULL));

	if (strpbrk(path, ":;$"))
		errx(EXIT_USAGE, "--second-stock: LD_LIBRARY_PATH cannot name %s", path);
	return path;
}

static char *checked_launcher(const char *build)
{
	char *launcher = g_build_filename(build, "bin", "mlxv", NULL);

	if (!g_file_test(launcher, G_FILE_TEST_IS_EXECUTABLE))
		errx(EXIT_USAGE, "--other-build: there is no %s", launcher);
	return launcher;
}

static void enter(struct comparison *comparison, struct contender contender)
{
	contender.site = &comparison->site;
	comparison->contenders[comparison->count++] = contender;
}

static void arrange(struct comparison *comparison)
{
	comparison->site = options.site;
	comparison->timing = !options.counts_only;
	/* The counts would be the model's again, and a trap would split each BlueFlame copy. */
	comparison->stepping = stepper_works && !options.times_only && !options.site.device;
	enter(comparison, (struct contender){ OURS, .provider = PROVIDER_OURS });
	enter(comparison, (struct contender){ "stock", .provider = PROVIDER_STOCK });
	if (options.second_stock)
		enter(comparison,
		      (struct contender){ "second_stock", PROVIDER_STOCK,
					  .prefix = checked_prefix(options.second_stock) });
	if (options.other_build)
		enter(comparison,
		      (struct contender){ OTHER_BUILD, PROVIDER_OURS,
					  .launcher = checked_launcher(options.other_build) });
}

/* What the manual's figures must come from. */
static bool is_whole_run(const struct comparison *comparison, const struct report *report)
{
	return !options.short_set && !options.pattern && !options.groups && !options.other_build &&
	       !options.site.placement && comparison->timing && comparison->stepping &&
	       json_object_size(report->skipped) == 0;
}

static void run(const GArray *rows)
{
	static struct comparison comparison;
	struct report report;

	signal(SIGPIPE, SIG_IGN); /* so that a dead worker is reported, with its row */
	arrange(&comparison);

	/* Opened now, so that a bad path does not cost a whole run. */
	FILE *json = options.json_path ? fopen(options.json_path, "we") : NULL;

	if (options.json_path && !json)
		err(EXIT_USAGE, "%s", options.json_path);
	report_start(&report, rows);
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);
		g_autofree char *obstacle = compare_obstacle(&comparison, row);

		if (obstacle)
			report_skip(&report, row, obstacle);
		else
			report_add(&report, row, compare_row(&comparison, row));
	}

	json_auto_t *document = report_finish(&report, &comparison);

	json_object_set_new(document, "whole_run",
			    json_boolean(is_whole_run(&comparison, &report)));
	if (json &&
	    (json_dumpf(document, json, JSON_INDENT(1) | JSON_REAL_PRECISION(JSON_DIGITS)) ||
	     fclose(json)))
		err(EXIT_FAILURE, "%s", options.json_path);
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	parse_options(argc, argv);

	g_autoptr(GArray) rows = selected_rows();

	if (options.worker_row) {
		worker_serve(&g_array_index(rows, struct row, 0),
			     provider_named(options.worker_provider), options.site);
	} else if (options.list) {
		for (unsigned int i = 0; i < rows->len; i++)
			puts(g_array_index(rows, struct row, i).name);
	} else {
		run(rows);
	}
	return EXIT_SUCCESS;
}
