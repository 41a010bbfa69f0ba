#include "usage.h"

#include <sys/resource.h>

static long bytes_of(const char *path, const char *label)
{
	g_autofree char *text = NULL;

	assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return strtol(MUST_GET(strstr(text, label)) + strlen(label), NULL, 10) * KIB;
}

long address_space(void)
{
	return bytes_of("/proc/self/status", "VmSize:");
}

/* This file counts pages, where the other has an estimate. */
long resident_memory(void)
{
	return bytes_of("/proc/self/smaps_rollup", "Anonymous:");
}

long mappings(void)
{
	g_autofree char *text = NULL;
	long lines = 0;

	assert_true(g_file_get_contents("/proc/self/maps", &text, NULL, NULL));
	for (const char *next = text; *next; next++)
		lines += *next == '\n';
	return lines;
}

long page_faults(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_minflt;
}

struct ibv_qp *create_qp_of_depth(struct ibv_pd *pd, struct ibv_cq *cq, int depth)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = depth,
			 .max_recv_wr = depth,
			 .max_send_sge = 1,
			 .max_recv_sge = 16 },
	};

	return MUST_GET(ibv_create_qp(pd, &attr));
}

struct ibv_srq *create_srq_of_depth(struct ibv_pd *pd, int depth)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = depth, .max_sge = 1 } };

	return MUST_GET(ibv_create_srq(pd, &attr));
}

struct ibv_wq *create_wq_of_depth(struct ibv_pd *pd, struct ibv_cq *cq, int depth)
{
	struct ibv_wq_init_attr attr = { .max_wr = depth, .max_sge = 1, .pd = pd, .cq = cq };

	return MUST_GET(ibv_create_wq(pd->context, &attr));
}
