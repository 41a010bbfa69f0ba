/* mlxv doctor: runs the checks, and prints their report. It changes nothing. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "mlx/command/command.h"
#include "mlx/command/config.h"
#include "mlx/command/doctor/report.h"

#define OPTION_JSON 0x200

struct options {
	const char *config_folder;
	bool json;
	char **programs; /* null, or ended by a null */
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse(int key, char *word, struct argp_state *state)
{
	struct options *options = state->input;

	(void)word;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = (void *)&options->config_folder;
	else if (key == OPTION_JSON)
		options->json = true;
	else if (key == ARGP_KEY_ARGS)
		options->programs = state->argv + state->next;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

int command_doctor(int argc, char **argv)
{
	const struct argp usage = {
		.parser = parse,
		.options =
			(const struct argp_option[]){
				{ .name = "json",
				  .key = OPTION_JSON,
				  .doc = "Print the report as JSON" },
				{ 0 },
			},
		.children = (const struct argp_child[]){ { .argp = &config_option }, { 0 } },
		.args_doc = "[PROGRAM...]",
		.doc = "Report the RDMA devices, which provider takes each, and what is in the way.\v"
		       "For each PROGRAM or shared library, name the direct verbs that it imports and "
		       "mlxv lacks. The exit status is 1 if there is a problem.",
	};
	struct options options = { 0 };
	json_auto_t *report = report_new();

	argp_parse(&usage, argc, argv, 0, NULL, &options);
	check_library(report);
	check_locked_memory(report);
	check_configuration(report, options.config_folder);
	check_devices(report);
	check_providers(report);
	for (char **program = options.programs; program && *program; program++)
		check_program(report, *program);

	if (options.json) {
		json_dumpf(report, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		report_print(report);
	}
	if (fflush(stdout))
		err(EXIT_OWN_FAILURE, "cannot write the report");
	return report_has_problems(report) ? EXIT_FAILURE : EXIT_SUCCESS;
}
