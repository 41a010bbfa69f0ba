/* Collects and prints the results. */
#include "report.h"
#include "host.h"
#include "summary.h"
#include "table.h"

#include "support/must.h"

enum {
	RATIO_WIDTH = 7,
	OTHER_BUILD_WIDTH = 9,
	LEAST_NAME_WIDTH = 30, /* holds a group's title */
};

/* A figure, shown for the peer and for us. A column is left out where its rows lack the figure. */
static const struct column {
	const char *key;
	const char *heading;
	int width;
	int decimals;
} columns[] = {
	{ "ns", "ns", 8, 1 },
	{ "instructions", "instructions", 7, 0 },
	{ "fences", "fences", 6, 2 },
	{ "locked", "locked", 6, 2 },
	{ "mmio_stores", "MMIO stores", 6, 2 },
	{ "commands", "commands", 7, 2 },
	{ "mappings", "mappings", 7, 3 },
	{ "resident_bytes", "resident bytes", 8, 0 },
};

static void print_headings(const struct report *report, const char *title, const json_t *result)
{
	g_autoptr(GString) above = g_string_new(NULL);
	g_autoptr(GString) below = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		const struct column *column = &columns[i];

		if (!result_figure(result, OURS, column->key))
			continue;
		g_string_append_printf(below, " %*s%*s", column->width, "stock", column->width,
				       OURS);
		g_string_append_printf(above, "%*s", (int)(below->len - above->len),
				       column->heading);
		if (result_ratio(result, column->key)) {
			g_string_append_printf(below, "%*s", RATIO_WIDTH, "ratio");
			g_string_append_printf(above, "%*s", RATIO_WIDTH, "");
		}
	}
	if (result_ratio(result, OTHER_BUILD))
		g_string_append_printf(below, "%*s%*s", OTHER_BUILD_WIDTH, "other ns", RATIO_WIDTH,
				       "ratio");
	printf("\n%-*s%s\n", report->name_width, title, g_strchomp(above->str));
	printf("%-*s%s\n", report->name_width, "(per operation)", below->str);
}

static void print_row(const struct report *report, const char *name, const json_t *result)
{
	printf("%-*s", report->name_width, name);
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		const struct column *column = &columns[i];

		if (!result_figure(result, OURS, column->key))
			continue;
		printf(" %*.*f %*.*f", column->width, column->decimals,
		       json_real_value(result_figure(result, PEER, column->key)), column->width - 1,
		       column->decimals, json_real_value(result_figure(result, OURS, column->key)));
		if (result_ratio(result, column->key))
			printf("%*.2fx", RATIO_WIDTH - 1,
			       json_real_value(result_ratio(result, column->key)));
	}
	if (result_ratio(result, OTHER_BUILD))
		printf("%*.1f%*.2fx", OTHER_BUILD_WIDTH,
		       json_real_value(result_figure(result, OTHER_BUILD, "ns")), RATIO_WIDTH - 1,
		       json_real_value(result_ratio(result, OTHER_BUILD)));
	putchar('\n');
	MUST(fflush(stdout));
}

void report_start(struct report *report, const GArray *rows)
{
	*report = (struct report){ json_object(), json_object(), LEAST_NAME_WIDTH };
	for (unsigned int i = 0; i < rows->len; i++)
		report->name_width = MAX(report->name_width,
					 (int)strlen(g_array_index(rows, struct row, i).name));
}

void report_add(struct report *report, const struct row *row, json_t *result)
{
	const struct group_table *group = &groups[row->group];

	if (!json_object_get(report->results_by_group, group->name)) {
		json_object_set_new(report->results_by_group, group->name, json_array());
		print_headings(report, group->title, result);
	}
	print_row(report, row->name, result);
	json_array_append_new(json_object_get(report->results_by_group, group->name), result);
}

void report_skip(struct report *report, const struct row *row, const char *cause)
{
	json_object_set_new(report->skipped, row->name, json_string(cause));
}

static json_t *summarised_groups(const struct report *report)
{
	json_t *by_name = json_object();

	for (const struct group_table *group = groups; group < groups + GROUP_COUNT; group++) {
		json_t *results = json_object_get(report->results_by_group, group->name);

		if (results)
			json_object_set_new(
				by_name, group->name,
				json_pack("{ss so sO}", "title", group->title, "summary",
					  summarise_group(group->title, results), "rows", results));
	}
	return by_name;
}

static void print_skipped(const struct report *report)
{
	const char *name;
	json_t *cause;

	if (json_object_size(report->skipped))
		printf("\nSkipped:\n");
	json_object_foreach(report->skipped, name, cause)
		printf("  %s: %s\n", name, json_string_value(cause));
}

static json_t *conditions(const struct comparison *comparison)
{
	const struct site *site = &comparison->site;
	g_autofree char *cpu = host_cpu_name();
	json_t *libraries = json_object();

	if (site->device)
		printf("\nHost CPU cost on %s, in loopback.", site->device);
	else
		printf("\nHost CPU cost on a model of the adapter, without MMIO or PCIe time.");
	printf(" CPU: %s\n", cpu);
	if (site->placement)
		printf("buffers: %s\n", placement_name(site->placement));
	for (int i = 0; i < comparison->count; i++) {
		const struct contender *contender = &comparison->contenders[i];

		if (!contender->library) /* every row was skipped */
			continue;
		printf("%s: %s\n", contender->name, contender->library);
		json_object_set_new(libraries, contender->name, json_string(contender->library));
	}
	return json_pack("{ss si ss? ss? ss so}", "cpu", cpu, "cores", g_get_num_processors(),
			 "isa_limit", g_getenv("MLXV_ISA"), "device", site->device, "buffers",
			 placement_name(site->placement), "libraries", libraries);
}

json_t *report_finish(struct report *report, const struct comparison *comparison)
{
	json_t *document = json_pack("{so so}", "groups", summarised_groups(report), "skipped",
				     report->skipped);

	if (comparison->timing) {
		json_object_set_new(document, "goals", summarise_goals(report->results_by_group));
		json_object_set_new(document, "slower", summarise_slower(report->results_by_group));
	}
	print_skipped(report);
	json_object_update_new(document, conditions(comparison));
	json_decref(report->results_by_group);
	return document;
}
