/* The open device and the memory that all of a worker's queues share. */
#include "testbed.h"

#include "support/connect.h"
#include "support/must.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

static struct area map_lone_page(struct ibv_pd *pd)
{
	size_t page = getpagesize();
	char *mapping = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(mapping == MAP_FAILED ? -1 : mprotect(mapping + page, page, PROT_READ | PROT_WRITE));

	char *start = memset(mapping + page, 0, page);

	return (struct area){ start, page,
			      MUST_GET(ibv_reg_mr(pd, start, page, IBV_ACCESS_LOCAL_WRITE)) };
}

static void unmap_lone_page(const struct area *area)
{
	MUST(ibv_dereg_mr(area->mr));
	MUST(munmap(area->start - area->length, 3 * area->length));
}

void testbed_open(struct testbed *testbed, enum provider provider, const struct site *site)
{
	const struct adapter_choice choice = { site->device ? site->device : "mlx5_0", provider,
					       .port = 1, .gid_index = site->gid_index };
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS;
	const size_t bytes = sizeof(struct buffers);

	testbed->provider = provider;
	testbed->site = *site;
	adapter_open(&testbed->adapter, &choice);
	testbed->buffers = memset(MUST_GET(aligned_alloc(BUFFER_BYTES, bytes)), 0, bytes);
	testbed->mr = MUST_GET(ibv_reg_mr(testbed->adapter.pd, testbed->buffers, bytes, access));
	if (site->placement == AMID_MEMORY) {
		testbed->source =
			(struct area){ testbed->buffers->source, BUFFER_BYTES, testbed->mr };
		testbed->received =
			(struct area){ testbed->buffers->received, BUFFER_BYTES, testbed->mr };
	} else {
		testbed->source = map_lone_page(testbed->adapter.pd);
		testbed->received = map_lone_page(testbed->adapter.pd);
	}
}

void testbed_close(struct testbed *testbed)
{
	if (testbed->site.placement != AMID_MEMORY) {
		unmap_lone_page(&testbed->received);
		unmap_lone_page(&testbed->source);
	}
	MUST(ibv_dereg_mr(testbed->mr));
	free(testbed->buffers);
	adapter_close(&testbed->adapter);
}

char *testbed_place(const struct testbed *testbed, const struct area *area, size_t length)
{
	return area->start + (testbed->site.placement == PAGE_END ? area->length - length : 0);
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

	/* Only on an adapter can a send overtake the post of its receive. */
	if (!testbed->site.device)
		attr.rnr_retry = 0;
	qp_advance(qp, &attr, IBV_QPS_RTS);
}

/* A held model works only inside a kernel command, and any command will do. */
void testbed_run(const struct testbed *testbed)
{
	struct ibv_port_attr port;

	if (!testbed->site.device)
		MUST(ibv_query_port(testbed->adapter.context, testbed->adapter.port, &port));
}
