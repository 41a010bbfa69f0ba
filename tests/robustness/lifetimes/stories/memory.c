/* Stories of memory regions, windows and device memory. */
#include "props.h"

static struct ibv_qp *new_rc_qp(struct adapter *adapter)
{
	struct ibv_cq *cq = OWN(cq_create(adapter->context, POLL_CQ, DEPTH, NULL));

	return new_looped_qp(adapter, qp_attributes(adapter->pd, IBV_QPT_RC, cq));
}

static void read_from(struct ibv_qp *qp, uint64_t address, uint32_t rkey, struct ibv_sge into)
{
	perform(qp,
		(struct ibv_send_wr){ .opcode = IBV_WR_RDMA_READ, .wr.rdma = { address, rkey } },
		into);
}

static void regions(struct adapter *adapter)
{
	const unsigned int on_demand = IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE;
	struct buffer *buffer = new_buffer(adapter);
	struct ibv_mr *mr = CREATE(ibv_reg_mr(adapter->pd, buffer->bytes, BUFFER_SIZE, ALL_RIGHTS));
	struct ibv_mr *paged =
		CREATE(ibv_reg_mr(adapter->pd, buffer->bytes, BUFFER_SIZE, on_demand));
	struct ibv_mr *null = CREATE(ibv_alloc_null_mr(adapter->pd));
	struct ibv_sge range = { buffer_address(buffer, 0), MESSAGE_SIZE, paged->lkey };

	MUST(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, mr->addr, BUFFER_SIZE / 2, 0));
	MUST(ibv_advise_mr(adapter->pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH,
			   &range, 1));
	read_from(new_rc_qp(adapter), buffer_address(buffer, 0), mr->rkey,
		  (struct ibv_sge){ 0, MESSAGE_SIZE, null->lkey });
}

static void windows(struct adapter *adapter)
{
	struct buffer *buffer = new_buffer(adapter);
	struct ibv_sge sge = buffer_sge(buffer, 0, MESSAGE_SIZE);
	struct ibv_qp *qp = new_rc_qp(adapter);
	struct ibv_mw *first = CREATE(ibv_alloc_mw(adapter->pd, IBV_MW_TYPE_1));
	struct ibv_mw *second = CREATE(ibv_alloc_mw(adapter->pd, IBV_MW_TYPE_2));
	struct ibv_mw_bind bind = {
		.bind_info = { buffer->mr, sge.addr, BUFFER_SIZE, IBV_ACCESS_REMOTE_READ },
	};
	uint32_t key = ibv_inc_rkey(second->rkey);

	MUST(ibv_bind_mw(qp, first, &bind));
	expect_completions(qp->send_cq, 1);
	read_from(qp, sge.addr, first->rkey, sge);
	perform(qp,
		(struct ibv_send_wr){ .opcode = IBV_WR_BIND_MW,
				      .bind_mw = { second, key, bind.bind_info } },
		sge);
	read_from(qp, sge.addr, key, sge);
	perform(qp, (struct ibv_send_wr){ .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = key },
		sge);
}

static void device_memory(struct adapter *adapter)
{
	struct ibv_alloc_dm_attr attr = { .length = BUFFER_SIZE };
	struct ibv_dm *dm = CREATE(ibv_alloc_dm(adapter->context, &attr));
	uint32_t *words = OWN(malloc(2 * sizeof(*words)));

	CREATE(ibv_reg_dm_mr(adapter->pd, dm, 0, BUFFER_SIZE, IBV_ACCESS_ZERO_BASED));
	MUST(ibv_memcpy_to_dm(dm, 0, &attr, sizeof(*words)));
	MUST(ibv_memcpy_from_dm(words, dm, 0, sizeof(*words)));
	EXPECT_DEFINED(words[0]);
	expect_undefined(&words[1], sizeof(*words));
}

/* A dma-buf takes another device to export it, so this gets no further than the kernel's refusal.
 */
static void dma_buf(struct adapter *adapter)
{
	if (ibv_reg_dmabuf_mr(adapter->pd, 0, BUFFER_SIZE, 0, -1, IBV_ACCESS_LOCAL_WRITE))
		errx(EXIT_FAILURE, "a region was registered on a dma-buf that does not exist");
}

const struct story memory_stories[] = {
	STORY(regions, ANY_LINK),
	STORY(windows, ANY_LINK),
	STORY(device_memory, ANY_LINK),
	STORY(dma_buf, ANY_LINK),
	{ 0 },
};
