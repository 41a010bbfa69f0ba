/* mlxv-bench: compares the CPU cost of mlxv and stock libmlx5. This file reads the command line. */
#include "host.h"
#include "report.h"
#include "worker.h"

#include "support/must.h"

#include <locale.h>
#include <signal.h>

enum {
	EXIT_USAGE = 2,
	LEAST_NAME_WIDTH = 30, /* holds a group's title */
	JSON_DIGITS = 8,
};

static struct {
	gboolean short_set;
	gboolean counts_only;
	gboolean list;
	char *pattern;
	char *second_stock;
	char *json_path;
	char *worker_row;
	char *worker_provider;
} options;

static const GOptionEntry option_entries[] = {
	{ "short", 's', 0, G_OPTION_ARG_NONE, &options.short_set, "Run only the commonest rows",
	  NULL },
	{ "rows", 'r', 0, G_OPTION_ARG_STRING, &options.pattern,
	  "Run only the rows whose names match", "REGEX" },
	{ "counts", 'c', 0, G_OPTION_ARG_NONE, &options.counts_only,
	  "Time nothing, which leaves out the rows with threads", NULL },
	{ "second-stock", 0, 0, G_OPTION_ARG_FILENAME, &options.second_stock,
	  "Also run the rdma-core installed here, and compare with the better stock", "PREFIX" },
	{ "json", 'j', 0, G_OPTION_ARG_FILENAME, &options.json_path, "Also write the results here",
	  "FILE" },
	{ "list", 'l', 0, G_OPTION_ARG_NONE, &options.list, "Only name the rows", NULL },
	{ "worker", 0, 0, G_OPTION_ARG_STRING, &options.worker_row,
	  "Serve requests for one row, under mlxsim --held", "ROW" },
	{ "provider", 0, 0, G_OPTION_ARG_STRING, &options.worker_provider,
	  "The provider that the worker must find", "stock|ours" },
	{ 0 },
};

static void parse_options(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(
		context, "Compares the host CPU cost of mlxv and stock libmlx5 on mlxsim.");
	g_option_context_add_main_entries(context, option_entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		errx(EXIT_USAGE, "%s", error->message);
	if (argc > 1)
		errx(EXIT_USAGE, "unexpected argument '%s'; --rows selects rows", argv[1]);
	if (!options.worker_row != !options.worker_provider)
		errx(EXIT_USAGE, "--worker and --provider go together");
}

static bool is_selected(const struct row *row, const GRegex *pattern)
{
	if (options.worker_row)
		return g_str_equal(row->name, options.worker_row);
	return (row->in_short_set || !options.short_set) &&
	       (row->threads == 1 || !options.counts_only) &&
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

static void run(const GArray *rows)
{
	static struct comparison comparison = { { { OURS, .provider = PROVIDER_OURS },
						  { "stock", .provider = PROVIDER_STOCK } },
						.count = 2 };
	struct report report = { .name_width = LEAST_NAME_WIDTH };
	const struct row *first = (const struct row *)rows->data;
	bool whole_run = !options.short_set && !options.counts_only && !options.pattern;

	signal(SIGPIPE, SIG_IGN); /* so that a dead worker is reported, with its row */
	comparison.counts_only = options.counts_only;
	if (options.second_stock)
		comparison.contenders[comparison.count++] =
			(struct contender){ "second_stock", .provider = PROVIDER_STOCK,
					    .prefix = checked_prefix(options.second_stock) };

	/* Opened now, so that a bad path does not cost a whole run. */
	FILE *json = options.json_path ? fopen(options.json_path, "we") : NULL;

	if (options.json_path && !json)
		err(EXIT_USAGE, "%s", options.json_path);
	for (const struct row *row = first; row < first + rows->len; row++)
		report.name_width = MAX(report.name_width, (int)strlen(row->name));
	for (const struct row *row = first; row < first + rows->len; row++) {
		if (row_group(row) == HAND_OVER && host_cpu_count() < 2) {
			warnx("leaving out %s, which needs two CPUs", row->name);
			whole_run = false;
		} else {
			report_add(&report, row, compare_row(&comparison, row));
		}
	}

	json_auto_t *document = report_finish(&report, &comparison);

	json_object_set_new(document, "whole_run", json_boolean(whole_run));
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
			     provider_named(options.worker_provider));
	} else if (options.list) {
		for (unsigned int i = 0; i < rows->len; i++)
			puts(g_array_index(rows, struct row, i).name);
	} else {
		run(rows);
	}
	return EXIT_SUCCESS;
}
