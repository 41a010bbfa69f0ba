/* mlxsim: builds the modelled machine, runs CMD on one of its two tiers, and judges the run. */
#include <err.h>
#include <stdlib.h>

#include "command/guardian.h"
#include "command/options.h"
#include "command/process_tier.h"
#include "vm/vm.h"

static FILE *open_trace(const struct options *options)
{
	FILE *trace;

	if (!options->trace_path)
		return NULL;
	trace = fopen(options->trace_path, "we");
	if (!trace)
		err(EXIT_MODEL_FAILURE, "cannot write %s", options->trace_path);
	/* A signal ends a guest's run at once, with no chance to flush. */
	if (options->vm)
		setlinebuf(trace);
	return trace;
}

int main(int argc, char **argv)
{
	struct options options;
	struct fabric *fabric;
	int status;

	options_parse(&options, argc, argv);
	if (!options.vm)
		guardian_start();
	fabric = fabric_create(options.link, open_trace(&options));
	status = options.vm ? vm_run(&options, fabric) : process_tier_run(&options, fabric);
	if (fabric->trace && (ferror(fabric->trace) | fclose(fabric->trace)))
		errx(EXIT_MODEL_FAILURE, "cannot write all of %s", options.trace_path);
	if (fabric->faults) {
		warnx("the run broke a hardware rule, so it fails (CMD's status was %d)", status);
		status = EXIT_MODEL_FAILURE;
	}
	fabric_destroy(fabric);
	g_free(options.trace_path);
	g_free(options.kernel);
	return status;
}
