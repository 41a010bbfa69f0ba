/* The shapes that the benchmark measures, before defaults and names are filled in. */
#pragma once

#include "rows.h"

extern const struct row row_table[];
extern const size_t row_table_length;
