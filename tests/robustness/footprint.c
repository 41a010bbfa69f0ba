#include "footprint.h"

#include <glib.h>
#include <unistd.h>

#include "support/must.h"

static size_t count_entries(const char *path)
{
	GDir *folder = MUST_GET(g_dir_open(path, 0, NULL));
	size_t count = 0;

	while (g_dir_read_name(folder))
		count++;
	g_dir_close(folder);
	return count;
}

static size_t resident_kib(void)
{
	char *sizes;
	size_t pages;

	g_assert_true(g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL));
	pages = strtoul(strchr(sizes, ' '), NULL, 10);
	g_free(sizes);
	return pages * getpagesize() / 1024;
}

struct footprint footprint_now(void)
{
	return (struct footprint){
		.descriptors = count_entries("/proc/self/fd"),
		.mappings = count_entries("/proc/self/map_files"),
		.resident_kib = resident_kib(),
	};
}
