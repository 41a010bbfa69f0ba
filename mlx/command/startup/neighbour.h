/* Finds our other libraries from this one's place, so that an installation can be anywhere. */
#pragma once

/* dlopen, of a path relative to the folder of the library that this is linked into. */
void *open_neighbour(const char *relative_path, int mode);
