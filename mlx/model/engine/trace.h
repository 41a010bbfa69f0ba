/* The trace: one line per event, as "DEVICE KIND name=value ...". docs/mlxsim.md has the format. */
#ifndef SIM_ENGINE_TRACE_H
#define SIM_ENGINE_TRACE_H

#include "engine/fabric.h"

/* Starts a line. Returns NULL unless tracing; the calls below then do nothing. */
GString *trace_begin(const struct adapter *adapter, const char *kind);
void trace_text(GString *line, const char *name, const char *text);
void trace_number(GString *line, const char *name, uint64_t value);
void trace_hex(GString *line, const char *name, uint64_t value);
void trace_bytes(GString *line, const char *name, const void *bytes, size_t length);
void trace_end(const struct adapter *adapter, GString *line);

#endif
