/*
 * Inspects each kernel command on its way out, which memcheck cannot do for an ioctl that it does
 * not know. Every byte that the kernel will read must be defined, and mlx5's reserved fields zero.
 */
#pragma once

#include <stdbool.h>

/* Ends the process unless every command with reserved fields has been seen. */
void inspection_finish(bool ethernet);
