/* Creates a row's CQ, and finds its CQEs through mlx5dv_init_obj, which every provider has. */
#include "cq.h"
#include "lack.h"

#include "support/completion.h"
#include "support/must.h"

static struct ibv_cq_ex *create(struct ibv_context *context, const struct row *row, int depth)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = depth, .wc_flags = IBV_WC_EX_WITH_BYTE_LEN };

	if (row_has_tags(row)) {
		attr.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_TM_INFO;
	} else if (row->locking == THREAD_DOMAIN) {
		attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
		attr.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
	} else if (!row->extended) {
		return (void *)OFFERED(ibv_create_cq(context, depth, NULL, NULL, 0));
	}
	return OFFERED(ibv_create_cq_ex(context, &attr));
}

struct cq *cq_open(const struct testbed *testbed, const struct row *row, int depth)
{
	struct cq *cq = g_new0(struct cq, 1);

	cq->verbs = create(testbed->adapter.context, row, depth);
	if (testbed->site.device || row->waiting || row->workload == POLL_FAILED) {
		struct mlx5dv_obj object = { .cq = { cq_verbs(cq), &cq->ring } };

		MUST(mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ));
	}
	return cq;
}

void cq_close(struct cq *cq)
{
	MUST(ibv_destroy_cq(cq_verbs(cq)));
	g_free(cq);
}

/* An entry of 128 bytes has its fields in the second half. */
struct mlx5_cqe64 *cq_entry(const struct cq *cq, uint32_t position)
{
	size_t next_slot = position % cq->ring.cqe_cnt + 1;

	return (struct mlx5_cqe64 *)((char *)cq->ring.buf + next_slot * cq->ring.cqe_size) - 1;
}

static bool is_written(const struct cq *cq, uint32_t position)
{
	struct mlx5_cqe64 seen = { .op_own = __atomic_load_n(&cq_entry(cq, position)->op_own,
							     __ATOMIC_ACQUIRE) };

	return mlx5dv_get_cqe_opcode(&seen) != MLX5_CQE_INVALID &&
	       mlx5dv_get_cqe_owner(&seen) == position / cq->ring.cqe_cnt % 2;
}

void cq_await_due(const struct cq *cq)
{
	uint32_t due = cq->due;
	unsigned int rounds = 0;

	while (due && !is_written(cq, due - 1))
		wait_for_adapter(&rounds);
}
