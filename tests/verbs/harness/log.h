/* A case's stderr, which is kept in memory so that what ours says there can be checked. */
#pragma once

#include <stddef.h>

int log_create(void);
/* The caller frees the text. */
char *log_read(int log);

/*
 * The rest are for the case's own process, and empty the log. A pattern is part of a line, with *
 * for any text.
 */
void expect_silence(void);
/* Exactly one line. */
void expect_explanation(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* One line for each pattern, up to the first NULL. With no pattern there must be no line at all. */
void expect_explanations(const char *const *patterns, size_t most);
