/* Finds the programs, the kernel and the clock rate, before QEMU starts. */
#include "vm/prerequisites.h"

#include <err.h>
#include <string.h>

#include "engine/exit_status.h"
#include "engine/timer.h"
#include "vm/qemu.h"

#define FIRST_QEMU 7
#define TSC_MEASUREMENT_US 10000
#define UNDISTURBED_NS 5000

static void require_program(const char *program, const char *package)
{
	g_autofree char *path = g_find_program_in_path(program);

	if (!path)
		errx(EXIT_MODEL_FAILURE, "--vm needs %s, from the package %s", program, package);
}

void require_programs(void)
{
	require_program(QEMU, "qemu-system-x86");
	require_program("/usr/sbin/opensm", "opensm");
	require_program("/sbin/ip", "iproute2");
}

char *require_helpers(void)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *self = g_file_read_link("/proc/self/exe", &error);

	if (!self)
		errx(EXIT_MODEL_FAILURE, "%s", error->message);
	return g_canonicalize_filename("../" MLXSIM_DIR_FROM_BINDIR, self);
}

static char *output_of(const char *const *arguments, const char *failure)
{
	g_autoptr(GError) error = NULL;
	char *output;
	int status;

	if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output,
			  NULL, &status, &error) ||
	    !g_spawn_check_wait_status(status, &error))
		errx(EXIT_MODEL_FAILURE, "%s: %s", failure, error->message);
	return g_strchomp(output);
}

unsigned int require_qemu(void)
{
	g_autofree char *banner =
		output_of((const char *[]){ QEMU, "--version", NULL }, "cannot run " QEMU);
	unsigned int major = g_ascii_strtoull(banner + strcspn(banner, "0123456789"), NULL, 10);

	if (major < FIRST_QEMU)
		errx(EXIT_MODEL_FAILURE, "--vm cannot use QEMU %u; " QEMU_ADVICE, major);
	return major;
}

char *require_kernel(const char *helpers, const char *series)
{
	g_autofree char *script = g_build_filename(helpers, "fetch-kernel", NULL);
	g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "mlxsim", NULL);

	return output_of((const char *[]){ script, series, cache, NULL },
			 "no kernel for the guest");
}

static uint64_t read_tsc(void)
{
#ifdef __x86_64__
	uint32_t low, high;

	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
	return (uint64_t)high << 32 | low;
#else
	errx(EXIT_MODEL_FAILURE, "--vm needs an x86-64 host, whose programs the guest runs");
#endif
}

/* Reads both clocks at one moment, trying again if the thread was preempted in between. */
static void read_clocks(uint64_t *ns, uint64_t *tsc)
{
	do {
		*ns = now_ns();
		*tsc = read_tsc();
	} while (now_ns() - *ns > UNDISTURBED_NS);
}

uint64_t require_tsc_khz(void)
{
	uint64_t start_ns, start_tsc, end_ns, end_tsc;

	read_clocks(&start_ns, &start_tsc);
	g_usleep(TSC_MEASUREMENT_US);
	read_clocks(&end_ns, &end_tsc);
	return (end_tsc - start_tsc) * NS_PER_MS / (end_ns - start_ns);
}
