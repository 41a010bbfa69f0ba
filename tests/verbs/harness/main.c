/* verbs-tests: reads the command line, chooses the cases and hands them to cmocka. */
#include "harness/case.h"

#include <stdio.h>

enum {
	EXIT_USAGE = 2,
	DEFAULT_TIMEOUT_SECONDS = 120
};

static struct {
	char *provider, *device, *peer, *link;
	char **patterns;
	int port, gid_index, timeout_seconds;
	gboolean allow_skips, quick, adapter_only, list, hold_stock;
} arguments = { .port = 1, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS };

static const GOptionEntry entries[] = {
	{ "provider", 0, 0, G_OPTION_ARG_STRING, &arguments.provider,
	  "The provider that must have the device", "ours|stock" },
	{ "device", 0, 0, G_OPTION_ARG_STRING, &arguments.device,
	  "Where requests start (default: $MLXV_TEST_DEVICE)", "NAME" },
	{ "peer", 0, 0, G_OPTION_ARG_STRING, &arguments.peer,
	  "Where they arrive (default: the same device)", "NAME" },
	{ "port", 0, 0, G_OPTION_ARG_INT, &arguments.port, "The port of both (default: 1)", "N" },
	{ "gid-index", 0, 0, G_OPTION_ARG_INT, &arguments.gid_index, "The GID of both (default: 0)",
	  "N" },
	{ "link", 0, 0, G_OPTION_ARG_STRING, &arguments.link,
	  "Leave out the topics that need the other link", "ib|roce" },
	{ "allow-skips", 0, 0, G_OPTION_ARG_NONE, &arguments.allow_skips,
	  "Skip, rather than fail, what the adapter cannot do", NULL },
	{ "quick", 0, 0, G_OPTION_ARG_NONE, &arguments.quick,
	  "Run each variant of a test, but not each combination", NULL },
	{ "adapter-only", 0, 0, G_OPTION_ARG_NONE, &arguments.adapter_only,
	  "Leave out the topics that are about the host's threads, signals and stderr", NULL },
	{ "hold-stock", 0, 0, G_OPTION_ARG_NONE, &arguments.hold_stock,
	  "Run on stock even the cases in which it is known to differ", NULL },
	{ "timeout", 0, 0, G_OPTION_ARG_INT, &arguments.timeout_seconds,
	  "Take a case for hung after this long (default: 120)", "SECONDS" },
	{ "list", 0, 0, G_OPTION_ARG_NONE, &arguments.list, "Name the cases and run none", NULL },
	{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &arguments.patterns, NULL,
	  "[TOPIC[/TEST[/VARIANT...]]...]" },
	{ 0 },
};

static struct run_options options;
static GSList *topics;
static unsigned int refused_isas;
static GArray *cases; /* of struct CMUnitTest */

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct topic *)a)->name, ((const struct topic *)b)->name);
}

void topic_register(const struct topic *topic)
{
	topics = g_slist_insert_sorted(topics, (void *)topic, compare_names);
}

static void expect_argument(bool valid, const char *rule)
{
	if (!valid)
		errx(EXIT_USAGE, "%s; see --help", rule);
}

static void parse_arguments(int argc, char **argv)
{
	g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
	GError *error = NULL;

	g_option_context_set_summary(parser, "Tests a provider through the public verbs API.");
	g_option_context_add_main_entries(parser, entries, NULL);
	if (!g_option_context_parse(parser, &argc, &argv, &error))
		errx(EXIT_USAGE, "%s", error->message);
	if (!arguments.device)
		arguments.device = getenv("MLXV_TEST_DEVICE");

	expect_argument(arguments.provider, "--provider is required");
	expect_argument(arguments.device || arguments.list, "--device is required");
	expect_argument(arguments.port > 0 && arguments.port <= UINT8_MAX, "--port is 1 to 255");
	expect_argument(arguments.gid_index >= 0, "--gid-index cannot be negative");
	expect_argument(arguments.timeout_seconds > 0, "--timeout must be positive");
	expect_argument(!arguments.link || !strcmp(arguments.link, "ib") ||
				!strcmp(arguments.link, "roce"),
			"--link is 'ib' or 'roce'");

	options.near =
		(struct adapter_choice){ arguments.device, provider_named(arguments.provider),
					 arguments.port, arguments.gid_index };
	options.far = options.near;
	if (arguments.peer)
		options.far.device = arguments.peer;
	options.allow_skips = arguments.allow_skips;
	options.timeout_seconds = arguments.timeout_seconds;
}

static bool suits_link(const struct topic *topic)
{
	if (!arguments.link || !topic->link_layer)
		return true;
	return (topic->link_layer == IBV_LINK_LAYER_ETHERNET) == !strcmp(arguments.link, "roce");
}

/* A pattern, with * and ?, matches a whole name or its leading components. */
static bool matches(const char *pattern, const char *name)
{
	g_autofree char *parent = g_strconcat(pattern, "/*", NULL);

	return g_pattern_match_simple(pattern, name) || g_pattern_match_simple(parent, name);
}

static bool is_chosen(const char *name)
{
	for (char **pattern = arguments.patterns; pattern && *pattern; pattern++)
		if (matches(*pattern, name))
			return true;
	return !arguments.patterns;
}

static bool excuses_stock(const struct test *test, unsigned int variant)
{
	return options.near.provider == PROVIDER_STOCK && !arguments.hold_stock &&
	       test->stock_differs && (variant & test->stock_differs_in) == test->stock_differs_in;
}

static char *case_name(const struct test_case *test_case)
{
	GString *name = g_string_new(NULL);

	g_string_printf(name, "%s/%s", test_case->topic->name, test_case->test->name);
	if (test_case->test->setting)
		g_string_append_printf(name, "/%s", test_case->test->setting);
	variant_append_name(name, test_case->variant);
	return g_string_free(name, false);
}

static void add_cases(const struct topic *topic, const struct test *test)
{
	unsigned int unwanted = options.near.provider == PROVIDER_STOCK ? EVERY_ISA : refused_isas;
	g_autoptr(GArray) variants = variants_expand(test->variants & ~unwanted, arguments.quick);
	int excused = 0;

	for (unsigned int i = 0; i < variants->len; i++) {
		struct test_case test_case = { topic, test,
					       g_array_index(variants, unsigned int, i), &options };
		g_autofree char *name = case_name(&test_case);
		struct CMUnitTest unit = { .test_func = case_run };

		if (!is_chosen(name))
			continue;
		if (excuses_stock(test, test_case.variant)) {
			excused++;
			continue;
		}
		unit.name = g_steal_pointer(&name);
		unit.initial_state = g_memdup2(&test_case, sizeof(test_case));
		g_array_append_val(cases, unit);
	}
	if (excused && !arguments.list)
		printf("[ OURS ONLY] %s/%s (%d): %s\n", topic->name, test->name, excused,
		       test->stock_differs);
}

static void expect_match(const char *pattern)
{
	for (unsigned int i = 0; i < cases->len; i++)
		if (matches(pattern, g_array_index(cases, struct CMUnitTest, i).name))
			return;
	errx(EXIT_USAGE, "no case matches '%s'; see --list", pattern);
}

static void choose_cases(void)
{
	cases = g_array_new(false, false, sizeof(struct CMUnitTest));
	for (GSList *node = topics; node; node = node->next) {
		const struct topic *topic = node->data;

		if (topic->about_the_host && arguments.adapter_only)
			continue;
		for (size_t i = 0; suits_link(topic) && i < topic->test_count; i++)
			add_cases(topic, &topic->tests[i]);
	}
	for (char **pattern = arguments.patterns; pattern && *pattern; pattern++)
		expect_match(*pattern);
}

static void survey_adapters(void)
{
	g_autoptr(GString) names = g_string_new(NULL);

	case_expect_adapters(&options);
	if (options.near.provider == PROVIDER_OURS)
		refused_isas = case_refused_isas(&options);
	variant_append_name(names, refused_isas);
	if (names->len)
		printf("[ LEFT OUT ] on this CPU the provider does not run the variants %s\n",
		       names->str);
}

int main(int argc, char **argv)
{
	parse_arguments(argc, argv);
	if (!arguments.list)
		survey_adapters();
	choose_cases();

	if (arguments.list) {
		for (unsigned int i = 0; i < cases->len; i++)
			puts(g_array_index(cases, struct CMUnitTest, i).name);
		return EXIT_SUCCESS;
	}
	return _cmocka_run_group_tests("verbs", (struct CMUnitTest *)cases->data, cases->len, NULL,
				       NULL)
		       ? EXIT_FAILURE
		       : EXIT_SUCCESS;
}
