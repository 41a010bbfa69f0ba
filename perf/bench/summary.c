/* Means over groups and goals, and the rows that lose. */
#include "summary.h"
#include "compare.h"
#include "table.h"

#include <math.h>

static const struct goal {
	const char *name;
	const char *title;
	enum group group;
	const char *pattern;
	double least;
} goals[] = {
	{ "cold_cqes", "Polling cold CQEs", COLD_CQES, "", 3.0 },
	{ "polls_receives_chains", "Polls, receives and chains", DATA_PATH,
	  "^poll|^post_recv|/chain-", 3.3 },
	{ "data_path", "One thread, default locking", DATA_PATH, "", 2.3 },
};

static const char *name_of(const json_t *result)
{
	return json_string_value(json_object_get(result, "name"));
}

static double ratio_of(const json_t *result, const char *key)
{
	return json_real_value(result_ratio(result, key));
}

/* NULL unless the rows have such a ratio. */
static json_t *mean_and_worst(const json_t *results, const char *key)
{
	const json_t *result, *worst = json_array_get(results, 0);
	double sum_of_logs = 0;
	size_t i;

	if (!result_ratio(worst, key))
		return NULL;
	json_array_foreach(results, i, result) {
		sum_of_logs += log(ratio_of(result, key));
		if (ratio_of(result, key) < ratio_of(worst, key))
			worst = result;
	}
	return json_pack("{sf sf ss}", "mean", exp(sum_of_logs / (double)json_array_size(results)),
			 "worst", ratio_of(worst, key), "worst_row", name_of(worst));
}

static double number_in(const json_t *summary, const char *key)
{
	return json_real_value(json_object_get(summary, key));
}

json_t *summarise_group(const char *title, const json_t *results)
{
	static const char *const labels[][2] = {
		{ "ns", "time" },
		{ OTHER_BUILD, "other build" },
		{ "instructions", "instructions" },
		{ "library_instructions", "without caller" },
	};
	json_t *summaries = json_object();

	for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
		json_t *summary = mean_and_worst(results, labels[i][0]);

		if (!summary)
			continue;
		if (json_object_size(summaries) == 0)
			printf("\n%s:\n", title);
		printf("  %-14s geometric mean %.2fx, worst %.2fx (%s)\n", labels[i][1],
		       number_in(summary, "mean"), number_in(summary, "worst"),
		       json_string_value(json_object_get(summary, "worst_row")));
		json_object_set_new(summaries, labels[i][0], summary);
	}
	return summaries;
}

static bool counts_towards(const struct goal *goal, const char *row_name)
{
	return g_regex_match_simple(goal->pattern, row_name, 0, 0);
}

static int rows_of_goal(const struct goal *goal)
{
	g_autoptr(GArray) rows = rows_list();
	int count = 0;

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);

		count += row->group == goal->group && counts_towards(goal, row->name);
	}
	return count;
}

static json_t *results_of_goal(const struct goal *goal, const json_t *results_by_group)
{
	json_t *result, *chosen = json_array();
	size_t i;

	json_array_foreach(json_object_get(results_by_group, groups[goal->group].name), i, result)
		if (counts_towards(goal, name_of(result)))
			json_array_append(chosen, result);
	return chosen;
}

json_t *summarise_goals(const json_t *results_by_group)
{
	json_t *summaries = json_object();

	for (const struct goal *goal = goals; goal < goals + G_N_ELEMENTS(goals); goal++) {
		json_auto_t *results = results_of_goal(goal, results_by_group);
		json_t *summary = mean_and_worst(results, "ns");
		int ran = (int)json_array_size(results);

		if (!summary)
			continue;
		if (json_object_size(summaries) == 0)
			printf("\nGeometric means of time, against their goals:\n");
		printf("  %-28s %.2fx, goal %.1fx (%d of %d rows)\n", goal->title,
		       number_in(summary, "mean"), goal->least, ran, rows_of_goal(goal));
		json_object_update_new(summary, json_pack("{ss sf si}", "title", goal->title,
							  "goal", goal->least, "rows", ran));
		json_object_set_new(summaries, goal->name, summary);
	}
	return summaries;
}

static double quartile(const json_t *result, const char *contender, int which)
{
	return json_real_value(
		json_array_get(result_figure(result, contender, "ns_quartiles"), which));
}

/* Three quarters of our bursts took longer than three quarters of stock's. */
static bool is_slower(const json_t *result)
{
	return quartile(result, OURS, 0) > quartile(result, PEER, 1);
}

json_t *summarise_slower(const json_t *results_by_group)
{
	json_t *result, *names = json_array();
	size_t i;

	printf("\nSlower than stock beyond the noise:\n");
	for (enum group group = 0; group < GROUP_COUNT; group++) {
		json_array_foreach(json_object_get(results_by_group, groups[group].name), i,
				   result) {
			if (!is_slower(result))
				continue;
			printf("  %.2fx %s\n", ratio_of(result, "ns"), name_of(result));
			json_array_append_new(names, json_string(name_of(result)));
		}
	}
	if (json_array_size(names) == 0)
		printf("  no row\n");
	return names;
}
