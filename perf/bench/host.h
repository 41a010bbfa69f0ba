/* What the benchmark asks of the machine that it runs on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int64_t host_nanoseconds(void);

/* How many CPUs the calling thread may use. */
int host_cpu_count(void);

/* Confines the calling thread to one of the CPUs that it may use, counting round them. */
void host_pin(int index);

/* Runs each function on a new thread with a CPU of its own, and waits for both. */
void host_run_on_two_cpus(void (*first)(void *), void (*second)(void *), void *argument);

/* Pushes everything out of the caches and the TLB. */
void host_evict_caches(void);

/* Takes these bytes out of every cache, and returns once they are gone. */
void host_flush_lines(const void *start, size_t length);

/* The caller frees it. */
char *host_cpu_name(void);

/* Returns the text after "key:" in a file of /proc. The caller frees it. */
char *host_proc_field(const char *path, const char *key);

/* Returns the lines of /proc/self/maps. The caller frees them with g_strfreev. */
char **host_mappings(void);
