/* What the adapter reports: completions, taken through the variant's interface, and events. */
#pragma once

#include "harness/test.h"

struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status);
void expect_empty(struct ibv_cq *cq);
/* Waits for a completion, and leaves the poll open on it. */
void start_poll(struct ibv_cq_ex *cq);

/* Waits for the adapter's next asynchronous event, which must concern `object`. */
void expect_async_event(const struct adapter *adapter, enum ibv_event_type type, void *object);
/* Sleeps on the CQ's channel, whose next event must be for that CQ. */
void expect_cq_event(struct ibv_cq *cq);
/* Whether a channel or a context has an event to read right now. */
bool is_readable(int fd);
