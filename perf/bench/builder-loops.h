/* The timed loops that post through the mlx5dv_wr_* builders. */
#pragma once

#include "post.h"

/* Where the builder takes turns with an invalidation, the span is of an even length. */
void post_span_with_builder(struct span span, enum builder builder);
