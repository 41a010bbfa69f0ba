/* The ibv_wc_read_* calls of the extended CQ, which decode the current CQE on demand. */
#include "mlx/provider/completion/cq.h"

static const struct mlx5_cqe64 *current(struct ibv_cq_ex *ex)
{
	return cq_of_ex(ex)->current;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ex)
{
	return cq_of_ex(ex)->opcode;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	const struct mlx5_cqe64 *cqe = current(ex);

	return cq_of_ex(ex)->flags |
	       (cqe_is_receive(cqe) ? cqe_receive_flags(cqe, cqe_kind(cqe)) : 0);
}

static uint32_t read_vendor_err(struct ibv_cq_ex *ex)
{
	unsigned int kind = cqe_kind(current(ex));

	return kind == MLX5_CQE_REQ_ERR || kind == MLX5_CQE_RESP_ERR ? cqe_vendor_error(current(ex))
								     : 0;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ex)
{
	return cqe_byte_count(current(ex));
}

static __be32 read_imm_data(struct ibv_cq_ex *ex)
{
	return cqe_immediate(current(ex), cqe_kind(current(ex)));
}

static uint32_t read_qp_num(struct ibv_cq_ex *ex)
{
	return cqe_qp_number(current(ex));
}

static uint32_t read_src_qp(struct ibv_cq_ex *ex)
{
	return cqe_source_qp(current(ex));
}

static uint32_t read_slid(struct ibv_cq_ex *ex)
{
	return cqe_source_lid(current(ex));
}

static uint8_t read_sl(struct ibv_cq_ex *ex)
{
	return cqe_service_level(current(ex));
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *ex)
{
	return cqe_path_bits(current(ex));
}

static uint16_t read_cvlan(struct ibv_cq_ex *ex)
{
	return be16toh(current(ex)->vlan_info);
}

static void read_tm_info(struct ibv_cq_ex *ex, struct ibv_wc_tm_info *info)
{
	info->tag = be64toh(current(ex)->tmh.tag);
	info->priv = be32toh(current(ex)->tmh.app_ctx);
}

static uint64_t read_timestamp(struct ibv_cq_ex *ex)
{
	return be64toh(current(ex)->timestamp);
}

static uint64_t read_converted_timestamp(struct ibv_cq_ex *ex)
{
	return mlx5dv_ts_to_ns(&cq_of_ex(ex)->conversion, read_timestamp(ex));
}

void cq_offer_fields(struct cq *cq)
{
	struct ibv_cq_ex *ex = &cq->verbs.ex;

	ex->read_opcode = read_opcode;
	ex->read_wc_flags = read_wc_flags;
	ex->read_vendor_err = read_vendor_err;
	ex->read_byte_len = read_byte_len;
	ex->read_imm_data = read_imm_data;
	ex->read_qp_num = read_qp_num;
	ex->read_flow_tag = read_qp_num;
	ex->read_src_qp = read_src_qp;
	ex->read_slid = read_slid;
	ex->read_sl = read_sl;
	ex->read_dlid_path_bits = read_dlid_path_bits;
	ex->read_cvlan = read_cvlan;
	ex->read_tm_info = read_tm_info;
	ex->read_completion_ts = read_timestamp;
	/* Without a clock to convert by, the adapter was asked to stamp the time of day itself. */
	ex->read_completion_wallclock_ns = cq->clock ? read_converted_timestamp : read_timestamp;
}
