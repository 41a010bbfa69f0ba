/* For a program that defines a function of the C library's in order to watch its calls. */
#pragma once

#include <dlfcn.h>

/* The definition that the program's own hides. */
#define NEXT(name)                                        \
	__extension__({                                   \
		static __typeof__(&(name)) next;          \
                                                          \
		next ?: (next = dlsym(RTLD_NEXT, #name)); \
	})
