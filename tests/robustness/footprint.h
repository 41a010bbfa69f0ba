/* What the process holds, for tests that must end with what they began with. */
#pragma once

#include <stddef.h>

struct footprint {
	size_t descriptors;
	size_t mappings; /* of files and shared memory, which never merge with their neighbours */
	size_t resident_kib;
};

struct footprint footprint_now(void);
