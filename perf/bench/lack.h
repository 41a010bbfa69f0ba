/*
 * How a worker says that its device cannot run the row. It answers with an object that holds the
 * cause under LACK_KEY, and ends when its input does.
 */
#pragma once

#include "testbed.h"

#define LACK_KEY "lack"

/* For a call that makes an object which the device, or a limit on the process, may not allow. */
#define OFFERED(call) ((__typeof__(call))offered((call), #call))

void *offered(void *object, const char *call);

/* Checks for what the row needs and no call would refuse. */
void require_features(const struct testbed *testbed, const struct row *row);
