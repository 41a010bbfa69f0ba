/* Builds and writes trace lines. */
#include "engine/trace.h"

#include <inttypes.h>

GString *trace_begin(const struct adapter *adapter, const char *kind)
{
	GString *line;

	if (!adapter->fabric->trace)
		return NULL;
	line = g_string_new(NULL);
	g_string_printf(line, "%s %s", adapter->name, kind);
	return line;
}

void trace_text(GString *line, const char *name, const char *text)
{
	if (line)
		g_string_append_printf(line, " %s=%s", name, text);
}

void trace_number(GString *line, const char *name, uint64_t value)
{
	if (line)
		g_string_append_printf(line, " %s=%" PRIu64, name, value);
}

void trace_hex(GString *line, const char *name, uint64_t value)
{
	if (line)
		g_string_append_printf(line, " %s=0x%" PRIx64, name, value);
}

void trace_bytes(GString *line, const char *name, const void *bytes, size_t length)
{
	if (!line)
		return;
	trace_text(line, name, "");
	for (size_t i = 0; i < length; i++)
		g_string_append_printf(line, "%02x", ((const uint8_t *)bytes)[i]);
}

void trace_end(const struct adapter *adapter, GString *line)
{
	if (!line)
		return;
	fprintf(adapter->fabric->trace, "%s\n", line->str);
	g_string_free(line, true);
}
