/* Searches an adapter's objects for those that need another. */
#include "firmware/dependents.h"

#include "engine/mkey.h"
#include "engine/qp.h"

static bool qp_needs(const struct qp_context *qp, const void *object)
{
	return object == qp->send_cq || object == qp->receive_cq || object == qp->srq ||
	       object == qp->buffer.memory || object == qp->record.memory;
}

static bool srq_needs(const struct srq_context *srq, const void *object)
{
	return object == srq->cq || object == srq->buffer.memory || object == srq->record.memory;
}

static bool cq_needs(const struct cq_context *cq, const void *object)
{
	return object == cq->ring.buffer.memory || object == cq->record.memory;
}

static gboolean group_needs(void *gid G_GNUC_UNUSED, void *members, void *object)
{
	return g_ptr_array_find(members, object, NULL);
}

bool has_dependents(const struct adapter *adapter, const void *object)
{
	TABLE_FOREACH(const struct qp, qp, &adapter->qps)
		if (qp_needs(&qp->context, object))
			return true;
	TABLE_FOREACH(const struct srq, srq, &adapter->srqs)
		if (srq_needs(&srq->context, object))
			return true;
	TABLE_FOREACH(const struct cq, cq, &adapter->cqs)
		if (cq_needs(&cq->context, object))
			return true;
	TABLE_FOREACH(const struct mkey, mkey, &adapter->mkeys)
		if (mkey->context.memory == object)
			return true;
	return g_hash_table_find(adapter->multicast_groups, group_needs, (void *)object);
}
