/* The open device and the memory that all of a worker's queues share. */
#pragma once

#include "support/adapter.h"
#include "support/operation.h"

enum {
	BUFFER_BYTES = 4096
};

/* The one registered region. Requests overwrite each other's payloads, which nothing reads. */
struct buffers {
	char source[BUFFER_BYTES];
	char target[BUFFER_BYTES];
	char received[BUFFER_BYTES];
};

struct testbed {
	enum provider provider;
	struct adapter adapter;
	struct buffers *buffers;
	struct ibv_mr *mr;
};

/* Opens the model's first device, on that provider or not at all. */
void testbed_open(struct testbed *testbed, enum provider provider);
void testbed_close(struct testbed *testbed);

/* Returns the real path of the provider's library. The caller frees it. */
char *testbed_library(const struct testbed *testbed);

/* Brings `qp` to RTS. The peer may be the QP itself. */
void testbed_connect(const struct testbed *testbed, struct ibv_qp *qp, const struct ibv_qp *peer);

/* Lets the held model carry out every request that has been posted. */
void testbed_run(const struct testbed *testbed);

INLINE void check_completion(enum ibv_wc_status status)
{
	if (status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "a request failed: %s", ibv_wc_status_str(status));
}
