/*
 * ibv_post_send. Most requests have a plain opcode and one SGE, so wqe_append is compiled for those
 * apart, alone and in a chain. A function hands a request of another shape to post_any, before it
 * has checked anything. Each takes over its caller's hold on the lock.
 */
#include "mlx/provider/base/explain.h"
#include "mlx/provider/send/publish.h"
#include "mlx/provider/send/send.h"
#include "mlx/provider/send/wqe.h"

/* What a call has appended so far. */
struct chain {
	const union segment *last;
	uint32_t start;
	bool inlined; /* the last one */
};

typedef int rest_function(struct sq *, struct ibv_send_wr *, struct ibv_send_wr **, struct chain);

INLINE struct chain empty_chain(const struct sq *sq)
{
	return (struct chain){ .start = sq->head.cursor };
}

INLINE int end_chain(struct sq *sq, struct chain chain)
{
	return sq_end_chain(sq, chain.last, sq->head.cursor - chain.start, chain.inlined);
}

/* The requests before a refused one stand. */
static OUT_OF_LINE int end_refused(struct sq *sq, struct ibv_send_wr *wr,
				   struct ibv_send_wr **bad_wr, struct chain chain,
				   enum refusal refusal)
{
	int error = sq_errno(sq, refusal);

	*bad_wr = wr;
	end_chain(sq, chain);
	return after_telling(error);
}

INLINE enum refusal append(struct sq *sq, struct scope scope, uint32_t cursor,
			   const struct ibv_send_wr *wr, size_t sges, bool inlined,
			   struct site *site)
{
	struct payload payload = { wr->sg_list, sges, .inlined = inlined, .sges_are_words = true };

	return wqe_append(sq, scope, cursor, wr, &payload, site);
}

INLINE bool is_inline(const struct ibv_send_wr *wr)
{
	return wr->send_flags & IBV_SEND_INLINE && wr->num_sge;
}

INLINE bool is_plain(const struct ibv_send_wr *wr)
{
	return row_of(wr) && likely(row_of(wr)->header == HEADER_PLAIN);
}

INLINE bool is_usual(const struct ibv_send_wr *wr)
{
	return likely(wr->num_sge == 1) && is_plain(wr);
}

INLINE int post_any(struct sq *sq, enum transport transports, struct ibv_send_wr *wr,
		    struct ibv_send_wr **bad_wr, struct chain chain)
{
	for (; wr; wr = wr->next) {
		bool inlined = is_inline(wr);
		uint32_t cursor = sq->head.cursor;
		size_t sges = (size_t)wr->num_sge;
		enum refusal refusal;
		struct site site;

		if (is_plain(wr) && !inlined)
			refusal =
				append(sq, PLAIN_SCOPE(transports), cursor, wr, sges, false, &site);
		else if (sges == 1)
			refusal = append(sq, SCOPE(transports), cursor, wr, 1, inlined, &site);
		else
			refusal = append(sq, SCOPE(transports), cursor, wr, sges, inlined, &site);
		if (unlikely(refusal))
			return end_refused(sq, wr, bad_wr, chain, refusal);
		chain.last = site.wqe;
		chain.inlined = inlined;
	}
	return end_chain(sq, chain);
}

/* A chain, for as long as its requests are usual, and all inline or all not. */
INLINE int post_run(struct sq *sq, enum transport transports, struct ibv_send_wr *wr,
		    struct ibv_send_wr **bad_wr, bool inlined, rest_function *post_rest)
{
	struct chain chain = empty_chain(sq);
	uint32_t cursor = chain.start;

	chain.inlined = inlined;
	while (is_usual(wr) && likely(is_inline(wr) == inlined)) {
		struct site site;
		enum refusal refusal =
			append(sq, PLAIN_SCOPE(transports), cursor, wr, 1, inlined, &site);

		if (unlikely(refusal))
			return end_refused(sq, wr, bad_wr, chain, refusal);
		wr = wr->next;
		if (!wr)
			return sq_end_post(sq, site.wqe, 0);
		chain.last = site.wqe;
		cursor = site.end;
	}
	return post_rest(sq, wr, bad_wr, chain);
}

/* A usual request that is posted alone. */
INLINE int post_one(struct sq *sq, enum transport transports, struct ibv_send_wr *wr,
		    struct ibv_send_wr **bad_wr, bool inlined)
{
	struct site site;
	enum refusal refusal =
		append(sq, PLAIN_SCOPE(transports), sq->head.cursor, wr, 1, inlined, &site);

	if (unlikely(refusal))
		return end_refused(sq, wr, bad_wr, empty_chain(sq), refusal);
	return sq_end_post(sq, site.wqe,
			   blueflame_wqebbs(sq, site.end - site.start, site.ds, inlined));
}

typedef int step_function(struct sq *, struct ibv_send_wr *, struct ibv_send_wr **);

/* The functions above, out of line, for one set of transports. */
struct steps {
	rest_function *any;
	step_function *run, *inline_run, *one_inline;
};

INLINE int post_locked(struct sq *sq, enum transport transports, struct ibv_send_wr *wr,
		       struct ibv_send_wr **bad_wr, struct steps steps)
{
	if (unlikely(!wr || !is_usual(wr)))
		return steps.any(sq, wr, bad_wr, empty_chain(sq));
	if (unlikely(wr->next))
		return is_inline(wr) ? steps.inline_run(sq, wr, bad_wr) : steps.run(sq, wr, bad_wr);
	if (is_inline(wr))
		return steps.one_inline(sq, wr, bad_wr);
	return post_one(sq, transports, wr, bad_wr, false);
}

#define STEP(name, ...)                                                    \
	static OUT_OF_LINE int name(struct sq *sq, struct ibv_send_wr *wr, \
				    struct ibv_send_wr **bad_wr, ##__VA_ARGS__)

#define DEFINE_POST_SEND(name, transports)                                                      \
	STEP(name##_any, struct chain chain)                                                    \
	{                                                                                       \
		return post_any(sq, transports, wr, bad_wr, chain);                             \
	}                                                                                       \
	STEP(name##_run)                                                                        \
	{                                                                                       \
		return post_run(sq, transports, wr, bad_wr, false, name##_any);                 \
	}                                                                                       \
	STEP(name##_inline_run)                                                                 \
	{                                                                                       \
		return post_run(sq, transports, wr, bad_wr, true, name##_any);                  \
	}                                                                                       \
	STEP(name##_one_inline)                                                                 \
	{                                                                                       \
		return post_one(sq, transports, wr, bad_wr, true);                              \
	}                                                                                       \
	static const struct steps name##_steps = { name##_any, name##_run, name##_inline_run,   \
						   name##_one_inline };                         \
	STEP(name##_unbiased)                                                                   \
	{                                                                                       \
		lock_acquire_unbiased(&sq->lock, FOR_THIS_CALL);                                \
		return post_locked(sq, transports, wr, bad_wr, name##_steps);                   \
	}                                                                                       \
	static int name(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr) \
	{                                                                                       \
		if (unlikely(!lock_try_as_owner(&sq_of(qp)->lock, FOR_THIS_CALL)))              \
			return name##_unbiased(sq_of(qp), wr, bad_wr);                          \
		return post_locked(sq_of(qp), transports, wr, bad_wr, name##_steps);            \
	}

DEFINE_POST_SEND(post_connected, CONNECTED)
DEFINE_POST_SEND(post_ud, TRANSPORT_UD)
DEFINE_POST_SEND(post_other, ANY_TRANSPORT & ~(CONNECTED | TRANSPORT_UD))

void WITH_ISA(offer_post_send)(struct ibv_qp_ex *qp)
{
	struct sq *sq = sq_of(&qp->qp_base);

	if (sq->transport & CONNECTED)
		sq->post = post_connected;
	else
		sq->post = sq->transport == TRANSPORT_UD ? post_ud : post_other;
}
