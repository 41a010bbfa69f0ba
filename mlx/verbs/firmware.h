/* The few facts that only a firmware command (DEVX) can tell. Without DEVX, each reads as absent.
 */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

struct ibv_pci_atomic_caps firmware_pci_atomics(struct ibv_context *context);
/* Whether the QP places each message's bytes in ascending order. */
bool firmware_data_in_order(struct ibv_qp *qp);
