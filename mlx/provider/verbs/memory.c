/* Memory regions and windows. */
#include "mlx/provider/verbs/context.h"
#include "mlx/provider/verbs/qp.h"

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			     int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int error;

	if (!mr)
		return NULL;
	error = ibv_cmd.reg_mr(pd, address, length, iova, access, mr,
			       CORE_ONLY(REQUEST_SIZE(reg_mr)), CORE_ONLY(REPLY_SIZE(reg_mr)));
	return created(mr, explain_pinning(error, "a memory region", length));
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));

	if (!mr)
		return NULL;
	return created(mr, ibv_cmd.reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, NULL));
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	uint32_t key = null_key(context_of(pd->context));
	struct verbs_mr *mr;

	if (key == MLX5_INVALID_LKEY)
		return null_with_errno(unsupported("this adapter has no null region"));
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return NULL;
	mr->ibv = (struct ibv_mr){
		.context = pd->context, .pd = pd, .length = SIZE_MAX, .lkey = key
	};
	mr->type = VERBS_MR_NULL;
	return &mr->ibv;
}

static struct ibv_mr *import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));

	return mr ? created(mr, ibv_cmd.query_mr(pd, mr, handle)) : NULL;
}

static void unimport_mr(struct ibv_mr *mr)
{
	free(mr);
}

static int rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *address, size_t length,
		    int access)
{
	int error = ibv_cmd.rereg_mr(mr, flags, address, length, (uintptr_t)address, access, pd,
				     CORE_ONLY(REQUEST_SIZE(rereg_mr)),
				     CORE_ONLY(REPLY_SIZE(rereg_mr)));

	return explain_pinning(error, "a memory region", length);
}

static int dereg_mr(struct verbs_mr *mr)
{
	return destroyed(mr, mr->type == VERBS_MR_NULL ? 0 : ibv_cmd.dereg_mr(mr));
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *ranges, uint32_t count)
{
	return ibv_cmd.advise_mr(pd, advice, flags, ranges, count);
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));

	if (!mw)
		return NULL;
	return created(mw, ibv_cmd.alloc_mw(pd, type, mw, CORE_ONLY(REQUEST_SIZE(alloc_mw)),
					    CORE_ONLY(REPLY_SIZE(alloc_mw))));
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return destroyed(mw, ibv_cmd.dealloc_mw(mw));
}

/* A type 1 bind is an ordinary request whose new key we choose. */
static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	const struct verbs_mr *mr = (const struct verbs_mr *)bind->bind_info.mr;
	struct ibv_send_wr *refused;
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int error;

	if ((bind->bind_info.mw_access_flags | (mr ? mr->access : 0)) & IBV_ACCESS_ZERO_BASED)
		return invalid("QP %#x: neither a type 1 window nor its region can be zero-based",
			       qp->qp_num);
	if (mr && mr->type != VERBS_MR_REGISTERED)
		return unsupported(
			"QP %#x: a window cannot be bound to a null, imported or dma-buf region",
			qp->qp_num);
	error = sq_of(qp)->post(qp, &wr, &refused);
	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}

const struct verbs_operations memory_verbs = {
	.reg_mr = reg_mr,
	.reg_dmabuf_mr = reg_dmabuf_mr,
	.alloc_null_mr = alloc_null_mr,
	.import_mr = import_mr,
	.unimport_mr = unimport_mr,
	.rereg_mr = rereg_mr,
	.dereg_mr = dereg_mr,
	.advise_mr = advise_mr,
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
	.bind_mw = bind_mw,
};
