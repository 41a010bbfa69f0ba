/* Creates the objects that several scenarios need, where their attributes are of little interest.
 */
#pragma once

#include "host.h"

struct ibv_cq *create_small_cq(const struct host *host);
struct ibv_qp *create_small_qp(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type);

struct ibv_xrcd *open_private_xrcd(const struct host *host);
struct ibv_qp *create_xrc_target_qp(struct ibv_xrcd *xrcd);

struct ibv_rwq_ind_table *create_wq_table(struct ibv_wq **wqs, unsigned int log_count);

/* These two pass a refusal on. */
int move_wq(struct ibv_wq *wq, enum ibv_wq_state state);
struct ibv_qp *create_rss_qp(const struct host *host, struct ibv_rwq_ind_table *table,
			     uint64_t hashed_fields);
