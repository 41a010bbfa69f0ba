/* Fills in the attribute structures of commonly needed objects. */
#include "objects.h"

#include "random.h"

#include <fcntl.h>

enum {
	SMALL_DEPTH = 16,
	SMALL_CQ_ENTRIES = 255,
	TOEPLITZ_KEY_SIZE = 40,
};

struct ibv_cq *create_small_cq(const struct host *host)
{
	return MUST_GET(ibv_create_cq(host->adapter.context, SMALL_CQ_ENTRIES, NULL, NULL, 0));
}

struct ibv_qp *create_small_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { SMALL_DEPTH, SMALL_DEPTH, 1, 1, 0 },
		.qp_type = type,
	};

	return MUST_GET(ibv_create_qp(pd, &attr));
}

struct ibv_xrcd *open_private_xrcd(const struct host *host)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	return MUST_GET(ibv_open_xrcd(host->adapter.context, &attr));
}

struct ibv_qp *create_xrc_target_qp(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = xrcd,
	};

	return MUST_GET(ibv_create_qp_ex(xrcd->context, &attr));
}

struct ibv_rwq_ind_table *create_wq_table(struct ibv_wq **wqs, unsigned int log_count)
{
	struct ibv_rwq_ind_table_init_attr attr = { .log_ind_tbl_size = log_count, .ind_tbl = wqs };

	return MUST_GET(ibv_create_rwq_ind_table(wqs[0]->context, &attr));
}

int move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attr = { .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state };

	return ibv_modify_wq(wq, &attr);
}

struct ibv_qp *create_rss_qp(const struct host *host, struct ibv_rwq_ind_table *table,
			     uint64_t hashed_fields)
{
	uint8_t key[TOEPLITZ_KEY_SIZE];
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = host->adapter.pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, hashed_fields },
	};

	random_fill(key, sizeof(key));
	return ibv_create_qp_ex(host->adapter.context, &attr);
}
