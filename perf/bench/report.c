/* Collects, summarises and prints the results. */
#include "report.h"
#include "host.h"

#include "support/must.h"

#include <math.h>

enum {
	RATIO_WIDTH = 7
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

static const struct {
	const char *name;
	const char *title;
} groups[] = {
	[DATA_PATH] = { "data_path", "One thread, default locking" },
	[UNBIASED] = { "unbiased", "One thread, without the bias" },
	[UNLOCKED] = { "unlocked", "One thread, locks turned off" },
	[THREADED] = { "threaded", "Several threads" },
	[HAND_OVER] = { "hand_over", "Hand-over and waiting" },
	[CONTROL_PATH] = { "control_path", "Control path" },
};

static json_t *figure(const json_t *result, const char *contender, const char *key)
{
	return json_object_get(json_object_get(json_object_get(result, "figures"), contender), key);
}

static json_t *ratio(const json_t *result, const char *key)
{
	return json_object_get(json_object_get(result, "ratios"), key);
}

static void print_headings(const struct report *report, const char *title, const json_t *result)
{
	g_autoptr(GString) above = g_string_new(NULL);
	g_autoptr(GString) below = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		const struct column *column = &columns[i];

		if (!figure(result, OURS, column->key))
			continue;
		g_string_append_printf(below, " %*s%*s", column->width, "stock", column->width,
				       OURS);
		g_string_append_printf(above, "%*s", (int)(below->len - above->len),
				       column->heading);
		if (ratio(result, column->key)) {
			g_string_append_printf(below, "%*s", RATIO_WIDTH, "ratio");
			g_string_append_printf(above, "%*s", RATIO_WIDTH, "");
		}
	}
	printf("\n%-*s%s\n", report->name_width, title, g_strchomp(above->str));
	printf("%-*s%s\n", report->name_width, "(per operation)", below->str);
}

static void print_row(const struct report *report, const char *name, const json_t *result)
{
	printf("%-*s", report->name_width, name);
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		const struct column *column = &columns[i];

		if (!figure(result, OURS, column->key))
			continue;
		printf(" %*.*f %*.*f", column->width, column->decimals,
		       json_real_value(figure(result, "peer", column->key)), column->width - 1,
		       column->decimals, json_real_value(figure(result, OURS, column->key)));
		if (ratio(result, column->key))
			printf("%*.2fx", RATIO_WIDTH - 1,
			       json_real_value(ratio(result, column->key)));
	}
	putchar('\n');
	MUST(fflush(stdout));
}

void report_add(struct report *report, const struct row *row, json_t *result)
{
	enum group group = row_group(row);

	if (!report->groups[group]) {
		report->groups[group] =
			json_pack("{ss s{} s[]}", "title", groups[group].title, "summary", "rows");
		print_headings(report, groups[group].title, result);
	}
	print_row(report, row->name, result);
	json_array_append_new(json_object_get(report->groups[group], "rows"), result);
}

static void summarise(json_t *group, const char *key, const char *label)
{
	json_t *rows = json_object_get(group, "rows");
	json_t *worst = json_array_get(rows, 0);
	double sum_of_logs = 0;

	if (!ratio(worst, key))
		return;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);

		sum_of_logs += log(json_real_value(ratio(row, key)));
		if (json_real_value(ratio(row, key)) < json_real_value(ratio(worst, key)))
			worst = row;
	}

	double mean = exp(sum_of_logs / (double)json_array_size(rows));
	double least = json_real_value(ratio(worst, key));
	const char *name = json_string_value(json_object_get(worst, "name"));

	if (json_object_size(json_object_get(group, "summary")) == 0)
		printf("\n%s:\n", json_string_value(json_object_get(group, "title")));
	printf("  %-14s geometric mean %.2fx, worst %.2fx (%s)\n", label, mean, least, name);
	json_object_set_new(
		json_object_get(group, "summary"), key,
		json_pack("{sf sf ss}", "mean", mean, "worst", least, "worst_row", name));
}

json_t *report_finish(struct report *report, const struct comparison *comparison)
{
	g_autofree char *cpu = host_proc_field("/proc/cpuinfo", "model name");
	json_t *libraries = json_object();
	json_t *by_name = json_object();

	for (enum group i = 0; i < GROUP_COUNT; i++) {
		if (!report->groups[i])
			continue;
		summarise(report->groups[i], "ns", "time");
		summarise(report->groups[i], "instructions", "instructions");
		summarise(report->groups[i], "library_instructions", "without caller");
		json_object_set_new(by_name, groups[i].name, report->groups[i]);
	}
	printf("\nHost CPU cost on a model of the adapter, without MMIO or PCIe time. CPU: %s\n",
	       cpu);
	for (int i = 0; i < comparison->count; i++) {
		const struct contender *contender = &comparison->contenders[i];

		printf("%s: %s\n", contender->name, contender->library);
		json_object_set_new(libraries, contender->name, json_string(contender->library));
	}
	return json_pack("{ss si ss? so so}", "cpu", cpu, "cores", g_get_num_processors(),
			 "isa_limit", g_getenv("MLXV_ISA"), "libraries", libraries, "groups",
			 by_name);
}
