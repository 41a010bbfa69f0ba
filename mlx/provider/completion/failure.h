/* Error completions: their status, and their explanation. */
#pragma once

#include "mlx/provider/base/explain.h"
#include "mlx/provider/completion/completion.h"

extern INTERNAL const uint8_t status_of_syndrome[UINT8_MAX + 1];

INLINE enum ibv_wc_status cqe_status(const struct mlx5_cqe64 *cqe)
{
	return status_of_syndrome[cqe_error(cqe)->syndrome] ?: IBV_WC_GENERAL_ERR;
}

/* By status. */
extern INTERNAL atomic_bool told_of_sends[], told_of_receives[];

/* Whether an error's cause is yet to be told. A flush has none of its own. */
INLINE bool is_news(const struct mlx5_cqe64 *cqe, const atomic_bool *told)
{
	return !cqe_is_flushed(cqe) && is_worth_noting(&told[cqe_status(cqe)]);
}

/* These note what failed. The WQE must not be freed yet. */
void explain_failed_send(struct sq *sq, const struct mlx5_cqe64 *cqe);
void explain_failed_receive(const struct rq *rq, const struct mlx5_cqe64 *cqe);
