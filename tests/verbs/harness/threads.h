/* Runs a function on several threads that start together. */
#pragma once

/* Returns when all have ended and released what they own. `index` counts from zero. */
void run_threads(int count, void (*work)(int index, void *shared), void *shared);
