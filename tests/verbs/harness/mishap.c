/* Sets mishaps up and provokes them, through the variant's interfaces. */
#include "harness/mishap.h"

#include "harness/wear.h"

#include <sched.h>

enum {
	UNTOUCHED_ERRNO = EDOM
};

struct mishap *mishap_new(enum mishap_kind kind)
{
	struct mishap *mishap = OWN_ARRAY(struct mishap, 1);
	struct link *link = LINK_OPEN();
	struct shape too_many_pieces =
		SHAPE(SEND, PLAIN_LENGTH, .pieces = MOST_PIECES, .receive_pieces = MOST_PIECES);

	link_age(link);
	*mishap = (struct mishap){ kind, link, .next = message_new(link, PLAIN_SEND) };
	mishap->bad = message_new(link, kind == FAILED_COMPLETION ? PLAIN_WRITE : too_many_pieces);
	if (kind == FAILED_COMPLETION) {
		*message_rkey(mishap->bad) = wrong_key(*message_rkey(mishap->bad));
		messages_post_sends(mishap->bad, 1);
		messages_post_sends(mishap->next, 1);
	}
	return mishap;
}

static int status_of_next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (!cq_poll(cq, variant_poll_api(), 1, &wc))
		sched_yield();
	return wc.status;
}

static bool call_fails(const struct mishap *mishap)
{
	struct link *link = mishap->link;
	struct ibv_send_wr *unposted_send;
	struct ibv_recv_wr *unposted_receive;

	switch (mishap->kind) {
	case FAILED_COMPLETION:
		return status_of_next_completion(link->from.cq) == IBV_WC_REM_ACCESS_ERR;
	case REFUSED_SEND:
		return try_send(&link->from, &mishap->bad->wr, &unposted_send);
	case REFUSED_RECEIVE:
		return try_receive(&link->to, &mishap->bad->receive_wr, &unposted_receive);
	default:
		return !ibv_create_cq(near.context, 0, NULL, NULL, 0);
	}
}

void mishap_provoke(void *argument)
{
	struct mishap *mishap = argument;

	errno = UNTOUCHED_ERRNO;
	mishap->failed_as_expected = call_fails(mishap);
	mishap->errno_after = errno;
}

void mishap_use_queue(void *argument)
{
	struct mishap *mishap = argument;
	struct link *link = mishap->link;

	if (mishap->kind == FAILED_COMPLETION)
		expect_completion(link->from.cq, mishap->next->wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	else
		messages_deliver(mishap->next, 1);
}

void mishap_check(const struct mishap *mishap)
{
	assert_true(mishap->failed_as_expected);
	assert_int_equal(mishap->errno_after,
			 mishap->kind == REFUSED_CONTROL_VERB ? EINVAL : UNTOUCHED_ERRNO);
}
