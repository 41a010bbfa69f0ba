/* Order statistics of a set of times. */
#pragma once

#include <stdlib.h>

static inline int by_value(const void *left, const void *right)
{
	double difference = *(const double *)left - *(const double *)right;

	return (difference > 0) - (difference < 0);
}

/* Sorts the values. `percent` is under 100. */
static inline double percentile(double *values, size_t count, size_t percent)
{
	qsort(values, count, sizeof(*values), by_value);
	return values[count * percent / 100];
}
