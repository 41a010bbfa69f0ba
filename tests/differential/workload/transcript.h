/*
 * What the caller of the verbs sees, one line an observation on stdout. It holds nothing that may
 * rightly differ between two runs: no pointer, no time, no field that the manual leaves undefined.
 */
#pragma once

#include <infiniband/verbs.h>

/* For calls that may be refused. They note the outcome, and yield what the call returned. */
#define NOTE_STATUS(call) note_status(#call, (call))
#define NOTE_OBJECT(call) ((__typeof__(call))note_object(#call, (call)))

#define NOTE_NUMBER(value) note("%s = %#llx", #value, (unsigned long long)(value))
#define NOTE_BYTES(object) note_bytes(#object, &(object), sizeof(object))

__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
int note_status(const char *call, int status);
void *note_object(const char *call, void *object);
void note_bytes(const char *name, const void *bytes, size_t length);
void note_completion(const struct ibv_wc *wc);
