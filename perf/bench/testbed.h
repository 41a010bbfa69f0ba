/* The open device and the memory that all of a worker's queues share. */
#pragma once

#include "rows.h"

#include "support/adapter.h"
#include "support/operation.h"

enum {
	BUFFER_BYTES = 4096
};

/* Requests overwrite each other's payloads, which nothing reads. */
struct buffers {
	char source[BUFFER_BYTES];
	char target[BUFFER_BYTES];
	char received[BUFFER_BYTES];
};

/* Where a run takes place. */
struct site {
	char *device; /* a real adapter, or NULL for the model */
	int gid_index;
	enum placement placement; /* in the rows that name none */
};

/* Registered bytes, of which a request takes as many as it needs. */
struct area {
	char *start;
	size_t length;
	struct ibv_mr *mr;
};

struct testbed {
	enum provider provider;
	struct site site;
	struct adapter adapter;
	struct buffers *buffers;
	struct ibv_mr *mr;	      /* of the buffers */
	struct area source, received; /* two of the buffers, or else a lone page each */
};

/* Opens the device, on that provider or not at all. */
void testbed_open(struct testbed *testbed, enum provider provider, const struct site *site);
void testbed_close(struct testbed *testbed);

/* Returns where in the area so many bytes lie. */
char *testbed_place(const struct testbed *testbed, const struct area *area, size_t length);

/* Returns the real path of the provider's library. The caller frees it. */
char *testbed_library(const struct testbed *testbed);

/* Brings `qp` to RTS. The peer may be the QP itself. */
void testbed_connect(const struct testbed *testbed, struct ibv_qp *qp, const struct ibv_qp *peer);

/* Lets the held model carry out every request that has been posted. An adapter needs no leave. */
void testbed_run(const struct testbed *testbed);

INLINE void check_completion(enum ibv_wc_status status)
{
	if (status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "a request failed: %s", ibv_wc_status_str(status));
}
