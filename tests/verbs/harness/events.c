/* Waits for completions and events, and checks them. */
#include "harness/events.h"

#include <inttypes.h>
#include <poll.h>

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	cq_wait(cq, variant_poll_api(), 1, &wc);
	return wc;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	assert_string_equal(ibv_wc_status_str(wc.status), ibv_wc_status_str(status));
	assert_int_equal(wc.wr_id, wr_id);
	return wc;
}

void expect_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	if (cq_poll(cq, variant_poll_api(), 1, &wc))
		fail_msg("a stray completion: wr_id %#" PRIx64 ", %s", wc.wr_id,
			 ibv_wc_status_str(wc.status));
}

void start_poll(struct ibv_cq_ex *cq)
{
	unsigned int rounds = 0;
	int error;

	while ((error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 })) == ENOENT)
		wait_for_adapter(&rounds);
	assert_int_equal(error, 0);
}

void expect_async_event(const struct adapter *adapter, enum ibv_event_type type, void *object)
{
	struct ibv_async_event event;

	/* Port events, such as the subnet manager causes, may come at any time. */
	do {
		MUST(ibv_get_async_event(adapter->context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != type && event.element.qp != object);
	assert_string_equal(ibv_event_type_str(event.event_type), ibv_event_type_str(type));
	assert_ptr_equal(event.element.qp, object);
}

void expect_cq_event(struct ibv_cq *cq)
{
	struct ibv_cq *woken;
	void *context;

	MUST(ibv_get_cq_event(cq->channel, &woken, &context));
	ibv_ack_cq_events(woken, 1);
	assert_ptr_equal(woken, cq);
	assert_ptr_equal(context, cq->cq_context);
}

bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}
