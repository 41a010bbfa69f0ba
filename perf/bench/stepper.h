/*
 * Counts exactly what a stretch of the calling thread executes, by single-stepping it. Virtual
 * machines often hide the performance counters, and those could not tell a store to the adapter
 * from any other.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct step_counts {
	long instructions;	   /* one with a REP prefix counts once */
	long library_instructions; /* those outside the benchmark's executable */
	long fences;
	long locked;
	long mmio_stores;
};

extern const bool stepper_works; /* on this kind of processor */

void stepper_start(void);
void stepper_stop(void);

/* These two describe the last stretch. */
struct step_counts stepper_count(void);
void stepper_list(FILE *stream);
