/* Runs one case in a process of its own, so that no crash, hang or setting reaches the next. */
#pragma once

#include "harness/test.h"

struct run_options {
	struct adapter_choice near, far;
	bool allow_skips;
	int timeout_seconds;
};

struct test_case {
	const struct topic *topic;
	const struct test *test;
	unsigned int variant;
	const struct run_options *options;
};

/* A cmocka test function, whose state is a struct test_case. */
void case_run(void **state);

/* Ends the run at once if the adapters cannot be opened, rather than fail every case alike. */
void case_expect_adapters(const struct run_options *options);
/* The instruction sets that ours, by its own word, does not run here when asked to. */
unsigned int case_refused_isas(const struct run_options *options);
