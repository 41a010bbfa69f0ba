/*
 * A worker runs one row on whichever provider its process has. It reads requests from stdin, one a
 * line, and answers each with a line of JSON, until the input ends.
 */
#pragma once

#include "testbed.h"

#define ASK_LIBRARY "library" /* the path of the provider that has the device */
#define ASK_TIME "time"	      /* nanoseconds per operation in one more burst */
#define ASK_COUNT "count"     /* an object of counts per operation */
#define ASK_LISTING "listing" /* the same, after the counted instructions on stderr */

void worker_serve(const struct row *row, enum provider provider, struct site site);
