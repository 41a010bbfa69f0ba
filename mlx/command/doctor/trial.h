/*
 * Lets libibverbs choose providers, in a child process, since it chooses only once. The answer is
 * then its own, and not our reading of its configuration and environment.
 */
#pragma once

#include "mlx/command/doctor/report.h"

struct trial {
	/*
	 * For each device that a provider took, under its name: "library", the provider's file
	 * name, and "error", the errno of opening it. Null if the trial did not finish.
	 */
	json_t *taken;
	char *messages; /* what the child wrote to stderr */
};

/* `library`, if not null, is loaded first, as if the program linked or preloaded it. */
struct trial trial_run(const char *library);
void trial_clear(struct trial *trial);
