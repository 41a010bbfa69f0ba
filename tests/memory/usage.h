/* What the process takes from the system, and queues of a chosen size with which to change that. */
#pragma once

#include "harness/objects.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
};

/* In bytes. These may be subtracted. */
long address_space(void);
long resident_memory(void);

long mappings(void);
long page_faults(void);

/* Its rings take about 512 bytes for each unit of depth. The caller destroys it. */
struct ibv_qp *create_qp_of_depth(struct ibv_pd *pd, struct ibv_cq *cq, int depth);
struct ibv_srq *create_srq_of_depth(struct ibv_pd *pd, int depth);
struct ibv_wq *create_wq_of_depth(struct ibv_pd *pd, struct ibv_cq *cq, int depth);

#define assert_at_most(value, most)                                                  \
	do {                                                                         \
		long got = (value);                                                  \
                                                                                     \
		if (got > (long)(most))                                              \
			fail_msg("%s is %ld, above %ld", #value, got, (long)(most)); \
	} while (0)
