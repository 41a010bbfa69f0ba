/* What the benchmark asks of the machine that it runs on. */
#include "host.h"

#include "support/must.h"

#include <glib.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

enum {
	NANOSECONDS_PER_SECOND = 1000000000,
	CACHE_LINE_BYTES = 64,
	LEAST_EVICTED_BYTES = 64 << 20, /* for a CPU that does not report its cache */
};

int64_t host_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

static cpu_set_t allowed_cpus(void)
{
	cpu_set_t cpus;

	MUST(sched_getaffinity(0, sizeof(cpus), &cpus));
	return cpus;
}

int host_cpu_count(void)
{
	cpu_set_t cpus = allowed_cpus();

	return CPU_COUNT(&cpus);
}

void host_pin(int index)
{
	cpu_set_t cpus = allowed_cpus();
	int cpu = -1;

	for (int left = index % CPU_COUNT(&cpus); left >= 0; left -= CPU_ISSET(cpu, &cpus) != 0)
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
}

struct pinned_call {
	int cpu;
	void (*function)(void *);
	void *argument;
};

static void *call_pinned(void *argument)
{
	const struct pinned_call *call = argument;

	host_pin(call->cpu);
	call->function(call->argument);
	return NULL;
}

void host_run_on_two_cpus(void (*first)(void *), void (*second)(void *), void *argument)
{
	struct pinned_call calls[] = { { 0, first, argument }, { 1, second, argument } };

	if (host_cpu_count() < 2)
		errx(EXIT_FAILURE, "this row needs two CPUs");

	GThread *other = g_thread_new("first", call_pinned, &calls[0]);

	g_thread_join(g_thread_new("second", call_pinned, &calls[1]));
	g_thread_join(other);
}

void host_evict_caches(void)
{
	static volatile char *ballast;
	long bytes = MAX(2 * sysconf(_SC_LEVEL3_CACHE_SIZE), LEAST_EVICTED_BYTES);

	if (!ballast)
		ballast = g_malloc0(bytes);
	for (long i = 0; i < bytes; i += CACHE_LINE_BYTES)
		ballast[i]++;
}

#if defined(__x86_64__)
#define FLUSH_LINE "clflush (%0)"
#define FULL_FENCE "mfence"
#define CPU_NAME_FIELD "model name"
#else
#define FLUSH_LINE "dc civac, %0"
#define FULL_FENCE "dsb sy"
#define CPU_NAME_FIELD "CPU part"
#endif

void host_flush_lines(const void *start, size_t length)
{
	__asm__ volatile(FULL_FENCE ::: "memory");
	for (size_t offset = 0; offset < length; offset += CACHE_LINE_BYTES)
		__asm__ volatile(FLUSH_LINE ::"r"((const char *)start + offset) : "memory");
	__asm__ volatile(FULL_FENCE ::: "memory");
}

char *host_cpu_name(void)
{
	return host_proc_field("/proc/cpuinfo", CPU_NAME_FIELD);
}

static char *read_file(const char *path)
{
	g_autoptr(GError) error = NULL;
	char *text;

	if (!g_file_get_contents(path, &text, NULL, &error))
		errx(EXIT_FAILURE, "%s", error->message);
	return text;
}

char *host_proc_field(const char *path, const char *key)
{
	g_autofree char *text = read_file(path);
	g_autofree char *pattern = g_strdup_printf("^%s\\s*:\\s*(.*)", key);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(regex, text, 0, &match))
		errx(EXIT_FAILURE, "%s has no field '%s'", path, key);
	return g_match_info_fetch(match, 1);
}

char **host_mappings(void)
{
	g_autofree char *text = read_file("/proc/self/maps");

	return g_strsplit(g_strchomp(text), "\n", 0);
}
