/*
 * Stands between the libraries and their allocations, mappings and kernel commands. It keeps count
 * of what they hold, and can make one call fail. It is not for threads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* No verb fails so by itself, which shows whether the kernel's answer is passed on. */
#define SABOTAGED_COMMAND_ERROR EXDEV

struct sabotage {
	bool watching;		/* calls are counted and failed only while this is set */
	unsigned int countdown; /* the call that takes this to zero fails */
	const char *failed_call;
	int error; /* what that call failed with */

	long heap_blocks, mapped_pages;
	long shielded_pages;	/* from fork */
	size_t largest_request; /* in bytes, while watching */
	unsigned int commands;	/* while watching */
};

extern struct sabotage sabotage;
