/* Error completions: their status, and their explanation. */
#pragma once

#include "mlx/provider/completion/completion.h"

extern INTERNAL const uint8_t status_of_syndrome[UINT8_MAX + 1];

INLINE enum ibv_wc_status cqe_status(const struct mlx5_cqe64 *cqe)
{
	return status_of_syndrome[cqe_error(cqe)->syndrome] ?: IBV_WC_GENERAL_ERR;
}

/* These note what failed, unless that cause has been told. The WQE must not be freed yet. */
void explain_failed_send(struct sq *sq, const struct mlx5_cqe64 *cqe);
void explain_failed_receive(const struct rq *rq, const struct mlx5_cqe64 *cqe);
/* For a CQE that we cannot account for. */
COLD void explain_undecoded(const struct cq *cq, const struct mlx5_cqe64 *cqe);
