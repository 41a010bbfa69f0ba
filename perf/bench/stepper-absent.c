/* Takes the stepper's place on processors whose trap flag a thread cannot set for itself. */
#include "stepper.h"

#include <err.h>
#include <stdlib.h>

const bool stepper_works = false;

static _Noreturn void refuse(void)
{
	errx(EXIT_FAILURE, "instructions can be counted only on x86-64");
}

void stepper_start(void)
{
	refuse();
}

void stepper_stop(void)
{
	refuse();
}

struct step_counts stepper_count(void)
{
	refuse();
}

void stepper_list(FILE *stream)
{
	(void)stream;
	refuse();
}
