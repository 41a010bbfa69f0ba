/*
 * Measures one row. The contenders take turns, one burst each, so that a change in the machine's
 * speed hits them alike, and a contender's time is the median of its bursts, which an interrupt
 * does not move. Where it is cheap the workers are launched several times over, because the luck
 * of a process's memory layout can be worth a tenth of its speed.
 */
#include "compare.h"
#include "control.h"
#include "host.h"
#include "percentile.h"
#include "table.h"
#include "worker.h"

struct effort {
	int launches;
	int rounds; /* in each launch */
};

static struct effort effort_for(const struct comparison *comparison, const struct row *row)
{
	if (!comparison->timing)
		return (struct effort){ .launches = 1, .rounds = 0 };
	if (row_is_control(row))
		return (struct effort){ .launches = 1, .rounds = CONTROL_BURSTS };
	if (row->group == HAND_OVER)
		return (struct effort){ .launches = 1, .rounds = 7 };
	if (row->threads > 1)
		return (struct effort){ .launches = 1, .rounds = 5 };
	if (row->queues >= MANY_QPS || row->depth)
		return (struct effort){ .launches = 1, .rounds = 21 };
	return (struct effort){ .launches = row->group == DATA_PATH ? 3 : 2, .rounds = 11 };
}

static void summarise_times(json_t *figures, GArray *times)
{
	double *ns = (double *)times->data;

	json_object_set_new(figures, "ns", json_real(percentile(ns, times->len, 50)));
	json_object_set_new(
		figures, "ns_quartiles",
		json_pack("[ff]", percentile(ns, times->len, 25), percentile(ns, times->len, 75)));
}

static void time_round(struct comparison *comparison, int round, GArray **times)
{
	for (int turn = 0; turn < comparison->count; turn++) {
		int i = (round + turn) % comparison->count;
		json_auto_t *reply = contender_ask(&comparison->contenders[i], ASK_TIME);
		double ns = json_real_value(reply);

		g_array_append_val(times[i], ns);
	}
}

static json_t *measure(struct comparison *comparison, const struct row *row)
{
	struct effort effort = effort_for(comparison, row);
	struct contender *contenders = comparison->contenders;
	const int count = comparison->count;
	bool counted = (comparison->stepping && groups[row->group].stepped) || row_is_control(row);
	json_t *figures = json_object();
	GArray *times[MAX_CONTENDERS];

	for (int i = 0; i < count; i++)
		times[i] = g_array_new(false, false, sizeof(double));
	for (int launch = 1; launch <= effort.launches; launch++) {
		for (int i = 0; i < count; i++)
			contender_start(&contenders[i], row, effort.rounds && row->threads == 1);
		for (int round = 0; round < effort.rounds; round++)
			time_round(comparison, round, times);
		for (int i = 0; i < count; i++) {
			if (launch == effort.launches)
				json_object_set_new(
					figures, contenders[i].name,
					counted ? contender_ask(&contenders[i], ASK_COUNT)
						: json_object());
			contender_stop(&contenders[i]);
		}
	}
	for (int i = 0; i < count; i++) {
		if (times[i]->len)
			summarise_times(json_object_get(figures, contenders[i].name), times[i]);
		g_array_unref(times[i]);
	}
	return figures;
}

char *compare_obstacle(struct comparison *comparison, const struct row *row)
{
	if (row->group == HAND_OVER && host_cpu_count() < 2)
		return g_strdup("it needs two CPUs");
	/* Stock decides what an adapter lacks. If it runs a row and mlxv cannot, the run fails. */
	return comparison->site.device ? contender_try(&comparison->contenders[1], row) : NULL;
}

static void keep_lowest(json_t *peer, json_t *stock)
{
	const char *key;
	json_t *value;

	json_object_foreach(stock, key, value) {
		json_t *lowest = json_object_get(peer, key);

		if (!json_is_real(value) ||
		    (lowest && json_real_value(lowest) <= json_real_value(value)))
			continue;
		json_object_set(peer, key, value);
		if (g_str_equal(key, "ns"))
			json_object_set(peer, "ns_quartiles",
					json_object_get(stock, "ns_quartiles"));
	}
}

static void add_ratio(json_t *result, const char *name, const char *contender, const char *key)
{
	const json_t *figure = result_figure(result, contender, key);

	if (figure)
		json_object_set_new(json_object_get(result, "ratios"), name,
				    json_real(json_real_value(result_figure(result, PEER, key)) /
					      json_real_value(figure)));
}

json_t *compare_row(struct comparison *comparison, const struct row *row)
{
	json_t *figures = measure(comparison, row);
	json_t *result = json_pack("{ss so s{}}", "name", row->name, "figures", figures, "ratios");
	json_t *peer = json_object();

	for (int i = 0; i < comparison->count; i++)
		if (comparison->contenders[i].provider == PROVIDER_STOCK)
			keep_lowest(peer, json_object_get(figures, comparison->contenders[i].name));
	json_object_set_new(figures, PEER, peer);
	add_ratio(result, "ns", OURS, "ns");
	add_ratio(result, "instructions", OURS, "instructions");
	add_ratio(result, "library_instructions", OURS, "library_instructions");
	add_ratio(result, OTHER_BUILD, OTHER_BUILD, "ns");
	return result;
}

json_t *result_figure(const json_t *result, const char *contender, const char *key)
{
	return json_object_get(json_object_get(json_object_get(result, "figures"), contender), key);
}

json_t *result_ratio(const json_t *result, const char *key)
{
	return json_object_get(json_object_get(result, "ratios"), key);
}
