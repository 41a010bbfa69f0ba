/* Writing to the program's standard error, which must notice nothing but the text. */
#pragma once

#include <stddef.h>

/*
 * Never waits for a reader, raises a signal, acts on a cancellation or changes errno or the stream.
 * What cannot be written at once is lost.
 */
void stderr_write(const char *text, size_t length);
