/*
 * ibv_post_send. A request posted alone with one buffer, by the queue's usual thread, runs in a
 * function that calls no other and so saves no registers. Everything else runs in the loop for
 * chains, which hands what it declines to the careful path.
 */
#include "mlx/path/path.h"
#include "mlx/path/write.h"
#include "mlx/queue/qp.h"

INLINE bool has_inline(const struct ibv_send_wr *wr)
{
	return wr->send_flags & IBV_SEND_INLINE && wr->num_sge;
}

INLINE bool append_unusual(struct sq *sq, enum transport transport, const struct ibv_send_wr *wr)
{
	if (has_remote_access(transport) && changes_a_key(wr->opcode))
		return WITH_ISA(append_key_change)(sq, wr);
	if (transport == ETHERNET && wr->opcode == IBV_WR_TSO)
		return wr->num_sge == 1 && wr->sg_list && !has_inline(wr) &&
		       WITH_ISA(append_segmentation)(sq, wr, wr->sg_list);
	return WITH_ISA(append_nearly_plain)(sq, wr);
}

/* Takes over the caller's hold on the lock. */
INLINE int post_chain(struct sq *sq, enum transport transport, struct ibv_send_wr *wr,
		      struct ibv_send_wr **bad_wr)
{
	const struct ibv_send_wr *first = wr;
	const union unit *last = NULL;
	uint32_t start = sq->head;
	uint32_t head = start;
	int error = 0;

	for (; wr; wr = wr->next) {
		struct written written = write_any(sq, transport, head, wr);

		if (unlikely(written.units == DECLINED)) {
			sq->head = head;
			error = append_unusual(sq, transport, wr) ? 0 : request_append(sq, wr);
			if (error) {
				*bad_wr = wr;
				break;
			}
			written = (struct written){ sq_wqe_at(sq, head), 0, sq->head };
		}
		last = written.wqe;
		head = written.end;
	}
	sq->head = head;
	if (likely(last))
		sq_publish(sq, start, last, has_inline(first));
	lock_release(&sq->lock);
	return error;
}

/* Ends the section if it posts the request. The payload is one range, of the given form. */
INLINE bool post_alone(struct sq *sq, enum transport transport, const struct ibv_send_wr *wr,
		       enum payload_form form, struct thread_mark *mark)
{
	struct written written = write_range(sq, transport, sq->head, wr, wr->opcode, form);

	if (unlikely(written.units == DECLINED))
		return false;
	sq->head = written.end;
	assume(written.units > 1);
	if (likely(sq_suits_flame(sq, written.units, form == INLINE_BYTES)))
		sq_ring(sq, sq->doorbell, written.end, written.wqe, written.units, false);
	else
		sq_ring(sq, sq->doorbell, written.end, written.wqe, 0, false);
	lock_leave(mark);
	return true;
}

INLINE bool is_lone_range(const struct sq *sq, enum transport transport,
			  const struct ibv_send_wr *wr, const struct thread_mark *mark)
{
	return likely(wr) && likely(!wr->next) && likely(wr->num_sge == 1) && likely(wr->sg_list) &&
	       likely(is_quick_opcode(sq, transport, wr->opcode)) &&
	       likely(doorbell_is_ours(sq->doorbell, mark));
}

/* The steps from the entry point down. Each passes what it cannot do to a later one. */
#define DEFINE_POST_SEND(name, transport)                                                          \
	static OUT_OF_LINE int name##_chain(struct ibv_qp *qp, struct ibv_send_wr *wr,             \
					    struct ibv_send_wr **bad_wr, struct thread_mark *mark) \
	{                                                                                          \
		lock_keep_or_acquire(&sq_of(qp)->lock, mark);                                      \
		return post_chain(sq_of(qp), transport, wr, bad_wr);                               \
	}                                                                                          \
	static OUT_OF_LINE int name##_inline(struct ibv_qp * qp, struct ibv_send_wr * wr,          \
					     struct ibv_send_wr * *bad_wr,                         \
					     struct thread_mark * mark)                            \
	{                                                                                          \
		if (!fetches(transport, wr->opcode, IBV_WR_RDMA_READ) &&                           \
		    post_alone(sq_of(qp), transport, wr, INLINE_BYTES, mark))                      \
			return 0;                                                                  \
		return name##_chain(qp, wr, bad_wr, mark);                                         \
	}                                                                                          \
	static OUT_OF_LINE int name##_atomic(struct ibv_qp *qp, struct ibv_send_wr *wr,            \
					     struct ibv_send_wr **bad_wr,                          \
					     struct thread_mark *mark)                             \
	{                                                                                          \
		if (post_alone(sq_of(qp), transport, wr, RESULT_BUFFER, mark))                     \
			return 0;                                                                  \
		return name##_chain(qp, wr, bad_wr, mark);                                         \
	}                                                                                          \
	static int name(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)    \
	{                                                                                          \
		return post(qp, transport, wr, bad_wr, name##_chain, name##_inline,                \
			    name##_atomic);                                                        \
	}

typedef int step(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **,
		 struct thread_mark *);

INLINE int post(struct ibv_qp *qp, enum transport transport, struct ibv_send_wr *wr,
		struct ibv_send_wr **bad_wr, step *chain, step *inlined, step *atomic)
{
	struct thread_mark *mark = this_thread;
	struct sq *sq = sq_of(qp);

	if (unlikely(!lock_enter(&sq->lock, mark)))
		return chain(qp, wr, bad_wr, NULL);
	if (!is_lone_range(sq, transport, wr, mark))
		return chain(qp, wr, bad_wr, mark);
	if (wr->send_flags & IBV_SEND_INLINE)
		return inlined(qp, wr, bad_wr, mark);
	if (unlikely(fetches(transport, wr->opcode, IBV_WR_ATOMIC_CMP_AND_SWP)))
		return atomic(qp, wr, bad_wr, mark);
	if (post_alone(sq, transport, wr, ONE_SGE, mark))
		return 0;
	return chain(qp, wr, bad_wr, mark);
}

DEFINE_POST_SEND(post_connected, CONNECTED)
DEFINE_POST_SEND(post_xrc, XRC)
DEFINE_POST_SEND(post_datagram, DATAGRAM)
DEFINE_POST_SEND(post_ethernet, ETHERNET)

post_send_function *WITH_ISA(post_send_for)(enum transport transport)
{
	/* The last two have no quick opcodes, so any of these takes them to the careful path. */
	static post_send_function *const functions[] = {
		[CONNECTED] = post_connected, [XRC] = post_xrc,
		[DATAGRAM] = post_datagram,   [ETHERNET] = post_ethernet,
		[UNDERLAY] = post_datagram,   [DYNAMIC] = post_datagram,
	};

	return functions[transport];
}
