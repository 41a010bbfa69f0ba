/* The open device and the memory that all of a worker's queues share. */
#include "testbed.h"

#include "support/connect.h"
#include "support/must.h"

#include <dlfcn.h>

void testbed_open(struct testbed *testbed, enum provider provider)
{
	const struct adapter_choice choice = { "mlx5_0", provider, .port = 1 };
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS;
	const size_t bytes = sizeof(struct buffers);

	testbed->provider = provider;
	adapter_open(&testbed->adapter, &choice);
	testbed->buffers = memset(MUST_GET(aligned_alloc(BUFFER_BYTES, bytes)), 0, bytes);
	testbed->mr = MUST_GET(ibv_reg_mr(testbed->adapter.pd, testbed->buffers, bytes, access));
}

void testbed_close(struct testbed *testbed)
{
	MUST(ibv_dereg_mr(testbed->mr));
	free(testbed->buffers);
	adapter_close(&testbed->adapter);
}

char *testbed_library(const struct testbed *testbed)
{
	Dl_info library;

	MUST(!dladdr((void *)testbed->adapter.context->ops.post_send, &library));
	return MUST_GET(realpath(library.dli_fname, NULL));
}

void testbed_connect(const struct testbed *testbed, struct ibv_qp *qp, const struct ibv_qp *peer)
{
	const struct adapter *adapter = &testbed->adapter;
	struct ibv_qp_attr attr = connection_attr(adapter, adapter, peer->qp_num);

	attr.rnr_retry = 0; /* a missing receive is a fault here */
	qp_advance(qp, &attr, IBV_QPS_RTS);
}

/* A held model works only inside a kernel command, and any command will do. */
void testbed_run(const struct testbed *testbed)
{
	struct ibv_port_attr port;

	MUST(ibv_query_port(testbed->adapter.context, testbed->adapter.port, &port));
}
