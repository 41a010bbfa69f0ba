#include "wqe.h"

#include <glib.h>

#include "stub_kernel.h"
#include "support/connect.h"

enum {
	UNIT = 16,
	MOST_UNITS = 63,
	ATOMIC_SIZE = 8,
	IPOIB_HEADER_BYTES = 4,
	FEWEST_TSO_HEADER_BYTES = 14,
};

static const uint8_t adapter_opcodes[] = {
	[IBV_WR_RDMA_WRITE] = MLX5_OPCODE_RDMA_WRITE,
	[IBV_WR_RDMA_WRITE_WITH_IMM] = MLX5_OPCODE_RDMA_WRITE_IMM,
	[IBV_WR_SEND] = MLX5_OPCODE_SEND,
	[IBV_WR_SEND_WITH_IMM] = MLX5_OPCODE_SEND_IMM,
	[IBV_WR_RDMA_READ] = MLX5_OPCODE_RDMA_READ,
	[IBV_WR_ATOMIC_CMP_AND_SWP] = MLX5_OPCODE_ATOMIC_CS,
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = MLX5_OPCODE_ATOMIC_FA,
	[IBV_WR_LOCAL_INV] = MLX5_OPCODE_UMR,
	[IBV_WR_BIND_MW] = MLX5_OPCODE_UMR,
	[IBV_WR_SEND_WITH_INV] = MLX5_OPCODE_SEND_INVAL,
	[IBV_WR_TSO] = MLX5_OPCODE_TSO,
};

static void put(struct wqe *wqe, const void *bytes, size_t size)
{
	memcpy(wqe->bytes + wqe->size, bytes, size);
	memset(wqe->ignored + wqe->size, false, size);
	wqe->size += size;
}

static void put_number(struct wqe *wqe, uint64_t number, size_t size)
{
	while (size--)
		put(wqe, &(uint8_t){ number >> size * 8 }, 1);
}

static void skip(struct wqe *wqe, size_t size)
{
	memset(wqe->ignored + wqe->size, true, size);
	wqe->size += size;
}

static void end_unit(struct wqe *wqe)
{
	skip(wqe, -wqe->size % UNIT);
}

static uint32_t immediate_word(const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return be32toh(wr->imm_data);
	case IBV_WR_SEND_WITH_INV:
	case IBV_WR_LOCAL_INV:
		return wr->invalidate_rkey;
	case IBV_WR_BIND_MW:
		return wr->bind_mw.mw->rkey;
	default:
		return 0;
	}
}

/* The size is left for the end. */
static void put_control(struct wqe *wqe, const struct wqe_setting *setting,
			const struct ibv_send_wr *wr)
{
	uint8_t flags = setting->follows_key_change ? MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE : 0;

	if (wr->send_flags & IBV_SEND_FENCE)
		flags = MLX5_WQE_CTRL_FENCE;
	if (wr->send_flags & IBV_SEND_SIGNALED || setting->signal_all)
		flags |= MLX5_WQE_CTRL_CQ_UPDATE;
	if (wr->send_flags & IBV_SEND_SOLICITED)
		flags |= MLX5_WQE_CTRL_SOLICITED;
	put_number(wqe, setting->index << 8 | adapter_opcodes[wr->opcode], 4);
	put_number(wqe, setting->qp->qp_num << 8, 4);
	put_number(wqe, flags, 4);
	put_number(wqe, immediate_word(wr), 4);
}

static void put_ethernet(struct wqe *wqe, const struct ibv_send_wr *wr, uint16_t header_bytes)
{
	bool segments = wr->opcode == IBV_WR_TSO;
	bool checksums = wr->send_flags & IBV_SEND_IP_CSUM;

	put_number(wqe, 0, 4);
	put_number(wqe, checksums ? (MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM) << 8 : 0, 2);
	put_number(wqe, segments ? wr->tso.mss : 0, 2);
	put_number(wqe, 0, 4);
	put_number(wqe, segments ? wr->tso.hdr_sz : header_bytes, 2);
	if (segments) {
		put(wqe, wr->tso.hdr, wr->tso.hdr_sz);
		end_unit(wqe);
	}
}

static void put_transport(struct wqe *wqe, const struct wqe_setting *setting,
			  const struct ibv_send_wr *wr)
{
	enum ibv_qp_type type = setting->qp->qp_type;

	if (type == IBV_QPT_RAW_PACKET) {
		put_ethernet(wqe, wr, setting->frame_header_bytes);
	} else if (type == IBV_QPT_XRC_SEND) {
		put_number(wqe, wr->qp_type.xrc.remote_srqn, 4);
		end_unit(wqe);
	} else if (type == IBV_QPT_UD) {
		const struct mlx5_wqe_av path = {
			.key.qkey.qkey = htobe32(wr->wr.ud.remote_qkey),
			.dqp_dct = htobe32(wr->wr.ud.remote_qpn | MLX5_EXTENDED_UD_AV),
			.stat_rate_sl = PEER_SL,
			.rlid = htobe16(PEER_LID),
		};

		put(wqe, &path, sizeof(path));
	}
}

static void put_remote(struct wqe *wqe, uint64_t address, uint32_t rkey)
{
	put_number(wqe, address, 8);
	put_number(wqe, rkey, 4);
	put_number(wqe, 0, 4);
}

static void put_operation(struct wqe *wqe, const struct ibv_send_wr *wr)
{
	bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

	if (is_atomic_operation(wr->opcode)) {
		put_remote(wqe, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
		put_number(wqe, swaps ? wr->wr.atomic.swap : wr->wr.atomic.compare_add, 8);
		put_number(wqe, swaps ? wr->wr.atomic.compare_add : 0, 8);
	} else if (wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
		   wr->opcode == IBV_WR_RDMA_READ) {
		put_remote(wqe, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	}
}

static uint64_t total_length(const struct ibv_sge *sges, int count)
{
	uint64_t total = 0;

	for (int i = 0; i < count; i++)
		total += sges[i].length;
	return total;
}

/* Moves `length` bytes, which must be there, from the front of the SGEs into the WQE. */
static void put_bytes(struct wqe *wqe, struct ibv_sge *sges, uint32_t length)
{
	for (; length; sges++) {
		uint32_t part = MIN(length, sges->length);

		put(wqe, (const void *)(uintptr_t)sges->addr, part);
		sges->addr += part;
		sges->length -= part;
		length -= part;
	}
}

/* After a unit of zeros, an Ethernet segment of two units, however little of the packet it holds.
 */
static bool put_underlay(struct wqe *wqe, const struct ibv_send_wr *wr, struct ibv_sge *sges)
{
	const struct ibv_sge *first = sges;
	uint16_t header_bytes = IPOIB_HEADER_BYTES;

	if (wr->opcode != IBV_WR_SEND || total_length(sges, wr->num_sge) < header_bytes)
		return false;
	while (!first->length)
		first++;
	if (wr->send_flags & IBV_SEND_INLINE && first->length >= L2_HEADER_BYTES)
		header_bytes = L2_HEADER_BYTES;
	put(wqe, (uint8_t[UNIT]){ 0 }, UNIT);
	put_ethernet(wqe, wr, header_bytes);
	put_bytes(wqe, sges, header_bytes);
	end_unit(wqe);
	return true;
}

static bool put_inline(struct wqe *wqe, struct ibv_sge *sges, int count, uint32_t most)
{
	uint64_t length = total_length(sges, count);

	if (length && length <= most) {
		put_number(wqe, length | MLX5_INLINE_SEG, 4);
		put_bytes(wqe, sges, length);
		end_unit(wqe);
	}
	return length <= most;
}

bool scatter_list_from(struct scatter_list *list, const struct ibv_sge *sges, int count)
{
	list->count = 0;
	for (int i = 0; i < count; i++) {
		if (sges[i].length > INT32_MAX)
			return false;
		if (sges[i].length)
			list->sges[list->count++] = sges[i];
	}
	return true;
}

/* ibv_post_send makes a word of each SGE, so the first must hold the result. Builders do not. */
static bool size_result_buffers(struct ibv_sge *sges, int count, bool builders)
{
	uint64_t room = builders ? total_length(sges, count) : 0;

	for (int i = 0; i < count && !builders; i++) {
		room = room ?: sges[i].length;
		sges[i].length = sges[i].length ? ATOMIC_SIZE : 0;
	}
	return room >= ATOMIC_SIZE;
}

static bool put_pointers(struct wqe *wqe, const struct ibv_sge *sges, int count)
{
	struct scatter_list *data = &wqe->data;

	if (!scatter_list_from(data, sges, count))
		return false;
	for (int i = 0; i < data->count; i++) {
		put_number(wqe, data->sges[i].length, 4);
		put_number(wqe, data->sges[i].lkey, 4);
		put_number(wqe, data->sges[i].addr, 8);
	}
	return true;
}

static bool put_payload(struct wqe *wqe, const struct wqe_setting *setting,
			const struct ibv_send_wr *wr)
{
	bool builders = setting->api == POST_WR;
	bool inlined = wr->send_flags & IBV_SEND_INLINE && (wr->num_sge || builders);
	/* A list of inline buffers is no list of SGEs, and has no limit on its length. */
	uint32_t most_sges = inlined && builders ? MOST_SGES : setting->cap.max_send_sge;
	struct ibv_sge sges[MOST_SGES] = { 0 };
	int count = wr->num_sge;

	if ((uint32_t)count > most_sges || (count && !wr->sg_list))
		return false;
	for (int i = 0; i < count; i++)
		sges[i] = wr->sg_list[i];
	if (is_atomic_operation(wr->opcode) && !size_result_buffers(sges, count, builders))
		return false;
	for (int i = 0; i < count; i++)
		if (sges[i].length > INT32_MAX)
			return false;
	if (wr->opcode == IBV_WR_TSO) {
		if (total_length(sges, count) > MOST_TSO_PAYLOAD)
			return false;
	} else if (setting->qp->qp_type == IBV_QPT_RAW_PACKET) {
		if (total_length(sges, count) < MAX(setting->frame_header_bytes, 1))
			return false;
		put_bytes(wqe, sges, setting->frame_header_bytes);
		end_unit(wqe);
	} else if (setting->underlay && !put_underlay(wqe, wr, sges)) {
		return false;
	}
	if (inlined)
		return !fetches_data(wr->opcode) &&
		       put_inline(wqe, sges, count, setting->cap.max_inline_data);
	return put_pointers(wqe, sges, count);
}

static bool is_valid_operation(enum ibv_qp_type type, const struct ibv_send_wr *wr)
{
	if (wr->opcode > IBV_WR_TSO || !(send_ops_of(type) >> wr->opcode & 1))
		return false;
	if (wr->opcode == IBV_WR_TSO)
		return wr->tso.hdr_sz >= FEWEST_TSO_HEADER_BYTES &&
		       wr->tso.hdr_sz <= MOST_TSO_HEADER_BYTES;
	return wr->opcode != IBV_WR_BIND_MW || wr->bind_mw.mw;
}

static void skip_key_change(struct wqe *wqe, const struct ibv_send_wr *wr)
{
	skip(wqe, sizeof(struct mlx5_wqe_umr_ctrl_seg) + sizeof(struct mlx5_wqe_mkey_context_seg));
	if (wr->opcode == IBV_WR_BIND_MW && wr->bind_mw.bind_info.length)
		skip(wqe, MLX5_SEND_WQE_BB);
}

bool wqe_encode(struct wqe *wqe, const struct wqe_setting *setting, const struct ibv_send_wr *wr)
{
	enum ibv_qp_type type = setting->qp->qp_type;

	wqe->size = wqe->header_size = wqe->data.count = 0;
	if (!is_valid_operation(type, wr))
		return false;
	put_control(wqe, setting, wr);
	if (is_key_change(wr->opcode)) {
		skip_key_change(wqe, wr);
	} else {
		put_transport(wqe, setting, wr);
		put_operation(wqe, wr);
		wqe->header_size = wqe->size;
		if ((type == IBV_QPT_UD && !wr->wr.ud.ah) || !put_payload(wqe, setting, wr))
			return false;
	}
	wqe_control(wqe)->qpn_ds |= htobe32(wqe->size / UNIT);
	return wqe->size / UNIT <= MOST_UNITS;
}
