/*
 * Compressed CQEs. A run of completions that differ in little arrives as one title, and eight bytes
 * for each of them. The adapter still counts one place in the ring for each, so we write them out
 * there, and from then on they are CQEs like any other.
 */
#pragma once

#include "mlx/provider/completion/cq.h"

/* Needs the lock. Returns false, having changed nothing, if the title's count cannot be right. */
bool cq_expand(const struct cq *cq, struct cq_cursor at);
