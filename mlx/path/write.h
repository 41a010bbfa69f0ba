/* The quick path's WQE for an ibv_send_wr. Writing one moves no cursor and tells nobody. */
#pragma once

#include "mlx/path/payload.h"

/* A WQE that the quick path wrote. */
struct written {
	union unit *wqe;
	unsigned int units; /* or DECLINED */
	uint32_t end;
};

INLINE bool is_quick_opcode(const struct sq *sq, enum transport transport, unsigned int opcode)
{
	return opcode - first_quick_opcode(transport) < sq->quick_opcodes;
}

/* Reads and atomics come last among the quick opcodes. */
INLINE bool fetches(enum transport transport, unsigned int opcode, unsigned int from)
{
	return has_remote_access(transport) && opcode >= from;
}

INLINE void put_transport(const struct sq *sq, enum transport transport, union unit *at,
			  const struct ibv_send_wr *wr)
{
	if (transport == XRC)
		put_xrc(at, wr->qp_type.xrc.remote_srqn);
	else if (transport == DATAGRAM)
		put_datagram(at, path_of(wr->wr.ud.ah), wr->wr.ud.remote_qpn,
			     wr->wr.ud.remote_qkey);
	else if (transport == ETHERNET)
		put_ethernet(at, wr->send_flags & IBV_SEND_IP_CSUM, sq->frame_header_size, 0);
}

/* Writes a request with a quick opcode at `head`. A null payload is an empty one. */
INLINE struct written write_request(struct sq *sq, enum transport transport, uint32_t head,
				    const struct ibv_send_wr *wr, unsigned int opcode,
				    struct quick_payload *payload)
{
	const struct written declined = { .units = DECLINED };
	bool atomic = payload && payload->form == RESULT_BUFFER;
	unsigned int skipped = bytes_to_skip(sq, transport);
	unsigned int header =
		header_units(sq, transport, atomic ? IBV_WR_ATOMIC_CMP_AND_SWP : opcode);
	unsigned int data = payload ? measure_payload(sq, payload, skipped) : 0;
	struct written written;

	if (unlikely(payload && data == DECLINED))
		return declined;
	assume(atomic || header <= 2 + transport_units(sq, transport));
	written.units = header + data;
	written.end = cursor_after(head, written.units);
	if (unlikely(sq_overflow(sq, written.end) | sq->obstacles) ||
	    unlikely(sq_wraps(sq, head, written.units)) ||
	    unlikely(transport == DATAGRAM && !wr->wr.ud.ah) ||
	    unlikely(transport == ETHERNET && wr->send_flags & sq->refused_flags))
		return declined;

	written.wqe = sq_wqe_at(sq, head);
	*sq_record_at(sq, head) = (struct send_record){ wr->wr_id, written.end };
	put_request_control(sq, written.wqe, head, opcode, transport_units(sq, transport) + data,
			    sq_control_flags(sq, wr->send_flags), immediate_of(wr, opcode));
	put_transport(sq, transport, written.wqe + 1, wr);
	if (has_remote_access(transport))
		put_operation(written.wqe + 1 + transport_units(sq, transport), wr, opcode, atomic);
	if (payload && unlikely(!put_payload(written.wqe, written.wqe + header, payload, skipped)))
		return declined;
	return written;
}

INLINE struct written write_range(struct sq *sq, enum transport transport, uint32_t head,
				  const struct ibv_send_wr *wr, unsigned int opcode,
				  enum payload_form form)
{
	struct quick_payload payload = range_of(form, wr->sg_list);

	return write_request(sq, transport, head, wr, opcode, &payload);
}

INLINE struct written write_list(struct sq *sq, enum transport transport, uint32_t head,
				 const struct ibv_send_wr *wr, unsigned int opcode,
				 enum payload_form form)
{
	struct quick_payload payload = { .form = form, .sges = wr->sg_list, .count = wr->num_sge };

	return write_request(sq, transport, head, wr, opcode, &payload);
}

/* Picks the form of the payload. Each branch is write_request, specialised. */
INLINE struct written write_any(struct sq *sq, enum transport transport, uint32_t head,
				const struct ibv_send_wr *wr)
{
	const struct written declined = { .units = DECLINED };
	unsigned int opcode = wr->opcode;
	bool inlined = wr->send_flags & IBV_SEND_INLINE;

	if (unlikely(!is_quick_opcode(sq, transport, opcode)))
		return declined;
	if (unlikely(fetches(transport, opcode, IBV_WR_ATOMIC_CMP_AND_SWP)))
		return wr->num_sge != 1 || inlined || !wr->sg_list
			       ? declined
			       : write_range(sq, transport, head, wr, opcode, RESULT_BUFFER);
	if (unlikely(!wr->sg_list || (inlined && fetches(transport, opcode, IBV_WR_RDMA_READ))) &&
	    wr->num_sge)
		return declined;
	if (likely(wr->num_sge == 1))
		return inlined ? write_range(sq, transport, head, wr, opcode, INLINE_BYTES)
			       : write_range(sq, transport, head, wr, opcode, ONE_SGE);
	if (!wr->num_sge)
		return transport == ETHERNET ? declined
					     : write_request(sq, transport, head, wr, opcode, NULL);
	return inlined ? write_list(sq, transport, head, wr, opcode, INLINE_SGES)
		       : write_list(sq, transport, head, wr, opcode, SGE_LIST);
}
