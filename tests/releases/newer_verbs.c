/*
 * Calls the verbs that came after release 44, as far as the headers have them, and prints what each
 * returned. The test builds this against a release, and expects ours to print what stock does.
 */
#include <stdio.h>
#include <unistd.h>

#include "support/buffer.h"
#include "support/completion.h"
#include "support/connect.h"
#include "support/must.h"

enum {
	LENGTH = 10000,
	ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
};

static void show(const char *call, bool succeeded)
{
	printf("%s: %s\n", call, succeeded ? "done" : strerrorname_np(errno));
}

/* Shows that a region's key is good, by writing a pattern into it from a QP to itself. */
static void write_into(struct adapter *adapter, const struct ibv_mr *mr)
{
	struct buffer *source = buffer_create(adapter->pd, LENGTH, 0);
	struct ibv_cq *cq = cq_create(adapter->context, POLL_CQ, 1, NULL);
	struct ibv_qp_init_attr shape = { .send_cq = cq,
					  .recv_cq = cq,
					  .cap = { .max_send_wr = 1, .max_send_sge = 1 },
					  .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp = MUST_GET(ibv_create_qp(adapter->pd, &shape));
	struct ibv_qp_attr to_itself = connection_attr(adapter, adapter, qp->qp_num);
	struct ibv_sge sge = buffer_sge(source, 0, LENGTH);
	struct ibv_send_wr *refused;
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)mr->addr, mr->rkey },
	};
	struct ibv_wc wc;

	qp_advance(qp, &to_itself, IBV_QPS_RTS);
	pattern_fill(source->bytes, LENGTH, mr->rkey);
	MUST(ibv_post_send(qp, &wr, &refused));
	cq_wait(cq, POLL_CQ, 1, &wc);
	if (wc.status || pattern_span(mr->addr, LENGTH, mr->rkey) != LENGTH)
		errx(EXIT_FAILURE, "a write did not arrive: %s", ibv_wc_status_str(wc.status));
	MUST(ibv_destroy_qp(qp));
	MUST(ibv_destroy_cq(cq));
	buffer_destroy(source);
}

static void use_region(struct adapter *adapter, const char *call, struct ibv_mr *mr)
{
	show(call, mr);
	if (!mr)
		return;
	write_into(adapter, mr);
	MUST(ibv_dereg_mr(mr));
}

static void verbs_of_59(struct adapter *adapter)
{
	static uint8_t bytes[LENGTH];
	struct ibv_mr_init_attr region = {
		.length = LENGTH, .access = ACCESS, .comp_mask = IBV_REG_MR_MASK_ADDR, .addr = bytes
	};

	use_region(adapter, "ibv_reg_mr_ex", ibv_reg_mr_ex(adapter->pd, &region));
	region.comp_mask = 0;
	show("ibv_reg_mr_ex without an address", ibv_reg_mr_ex(adapter->pd, &region));

	/* Every mix of the three known bits, and one more. */
	for (uint32_t mask = 0; mask <= 8; mask++) {
		struct ibv_dmah *dmah = ibv_alloc_dmah(
			adapter->context, &(struct ibv_dmah_init_attr){ .comp_mask = mask });

		show("ibv_alloc_dmah", dmah);
		if (dmah)
			MUST(ibv_dealloc_dmah(dmah));
	}
}

#if RELEASE >= 62
static void verbs_of_62(struct adapter *adapter)
{
	struct ibv_alloc_dm_attr size = { .length = 64 };
	struct ibv_dm *dm = MUST_GET(ibv_alloc_dm(adapter->context, &size));
	uint64_t speed;

	show("ibv_dm_export_dmabuf_fd", ibv_dm_export_dmabuf_fd(dm) >= 0);
	MUST(ibv_free_dm(dm));
	errno = ibv_query_port_speed(adapter->context, adapter->port, &speed);
	show("ibv_query_port_speed", !errno);
}
#endif

#if RELEASE >= 64
static void verbs_of_64(struct adapter *adapter)
{
	struct ibv_parent_domain_init_attr unprotected = {
		.pd = adapter->pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOW_CC_UNPROTECTED_ALLOC,
	};
	struct ibv_pd *parent = ibv_alloc_parent_domain(adapter->context, &unprotected);
	struct ibv_buf *buffer;
	uint8_t *bytes = MUST_GET(ibv_alloc_buf(adapter->pd, LENGTH, &buffer));

	show("ibv_alloc_parent_domain that allows unprotected memory", parent);
	if (parent)
		MUST(ibv_dealloc_pd(parent));
	printf("ibv_alloc_buf: %zu bytes into a page\n", (uintptr_t)bytes % getpagesize());
	use_region(adapter, "ibv_reg_mr of it", ibv_reg_mr(adapter->pd, bytes, LENGTH, ACCESS));
	use_region(adapter, "ibv_reg_buf_mr",
		   ibv_reg_buf_mr(adapter->pd, buffer, bytes, LENGTH, ACCESS));
	show("ibv_reg_buf_mr past its end",
	     ibv_reg_buf_mr(adapter->pd, buffer, bytes, LENGTH + getpagesize(), ACCESS));
	ibv_free_buf(buffer);
	show("ibv_alloc_buf of nothing", ibv_alloc_buf(adapter->pd, 0, &buffer));
	show("ibv_alloc_buf of too much", ibv_alloc_buf(adapter->pd, SIZE_MAX / 2, &buffer));
}
#endif

int main(int argc, char **argv)
{
	struct adapter adapter;

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: newer-verbs stock|ours");
	adapter_open(&adapter, &(struct adapter_choice){ "mlx5_0", provider_named(argv[1]), 1, 0 });
	verbs_of_59(&adapter);
#if RELEASE >= 62
	verbs_of_62(&adapter);
#endif
#if RELEASE >= 64
	verbs_of_64(&adapter);
#endif
	adapter_close(&adapter);
	return EXIT_SUCCESS;
}
