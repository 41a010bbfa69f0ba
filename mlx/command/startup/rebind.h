/* Moves a process's direct verbs from one loaded libmlx5 to another. */
#pragma once

#include <stdbool.h>

/*
 * Takes handles from dlopen. Call it from a constructor: the loader then holds still, and whatever
 * depends on the library being loaded is bound but has not yet run. A verb that either library
 * lacks stays as it is. Returns false if the loader's tables cannot be written.
 */
bool rebind_direct_verbs(void *from, void *to);
/* Whether it would work, found by changing nothing. `stock` is null if it is not loaded yet. */
bool rebind_rehearse(void *stock);
