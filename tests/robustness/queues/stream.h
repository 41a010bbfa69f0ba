/* A generated run of posts, completions, polls and control verbs, each checked as it is made. */
#pragma once

#include "choices.h"

/* What a stream is mostly made of. */
enum emphasis {
	WORK_REQUESTS,
	COMPLETIONS,
	EMPHASES,
};

/* Runs until the choices run out. Counters start a little below `wrap`; zero stands for 2^32. */
void run_stream(struct choices *choices, enum emphasis emphasis, uint32_t wrap);
