/* Verbs objects that many tests need, owned by the case, and facts about them. */
#pragma once

#include "harness/test.h"

/* For a small QP of the variant's type that a test creates by itself. */
struct ibv_qp_init_attr_ex qp_attr_on(const struct adapter *adapter, struct ibv_cq *cq);
/* Such a QP, left in RESET. */
struct ibv_qp *idle_qp_on(const struct adapter *adapter, struct ibv_cq *cq);
/* Another context on the same port as `like`, with a new PD. */
struct adapter *own_adapter(struct ibv_context *context, const struct adapter *like);
struct ibv_context *own_imported_context(const struct adapter *adapter);
struct ibv_cq *own_cq(const struct adapter *adapter, int entries);
/* With a completion channel of its own. */
struct ibv_cq *own_notifying_cq(const struct adapter *adapter, int entries);
struct ibv_mr *own_null_mr(struct ibv_pd *pd);
struct ibv_xrcd *own_xrcd(const struct adapter *adapter);

struct ibv_qp_attr query_qp(struct ibv_qp *qp);
uint32_t mtu_bytes(const struct adapter *adapter);

/* A key's low byte is a tag that must match, so this is no other object's key either. */
static inline uint32_t wrong_key(uint32_t key)
{
	return key ^ UINT8_MAX;
}
