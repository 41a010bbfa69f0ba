/* Which of an adapter's QPs have joined which multicast group. */
#ifndef SIM_ENGINE_MULTICAST_H
#define SIM_ENGINE_MULTICAST_H

#include "engine/qp.h"

GHashTable *multicast_groups_create(void);
/* Joining twice is the same as joining once. */
void multicast_attach(struct qp *qp, const union ibv_gid *group);
/* Returns false if the QP was not a member. */
bool multicast_detach(struct qp *qp, const union ibv_gid *group);
/* Returns NULL if the group has no member. */
const GPtrArray *multicast_members(const struct adapter *adapter, const union ibv_gid *group);

#endif
