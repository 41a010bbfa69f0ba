/* Multicast membership, as a table from group GID to an array of QPs. */
#include "engine/multicast.h"

#include <string.h>

static guint hash_gid(const void *gid)
{
	return g_int64_hash(&((const union ibv_gid *)gid)->global.interface_id);
}

static gboolean gids_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(union ibv_gid));
}

GHashTable *multicast_groups_create(void)
{
	return g_hash_table_new_full(hash_gid, gids_equal, g_free,
				     (GDestroyNotify)g_ptr_array_unref);
}

void multicast_attach(struct qp *qp, const union ibv_gid *group)
{
	GHashTable *groups = qp->adapter->multicast_groups;
	GPtrArray *members = g_hash_table_lookup(groups, group);

	if (!members) {
		members = g_ptr_array_new();
		g_hash_table_insert(groups, g_memdup2(group, sizeof(*group)), members);
	}
	if (!g_ptr_array_find(members, qp, NULL))
		g_ptr_array_add(members, qp);
}

bool multicast_detach(struct qp *qp, const union ibv_gid *group)
{
	GHashTable *groups = qp->adapter->multicast_groups;
	GPtrArray *members = g_hash_table_lookup(groups, group);

	if (!members || !g_ptr_array_remove(members, qp))
		return false;
	if (!members->len)
		g_hash_table_remove(groups, group);
	return true;
}

const GPtrArray *multicast_members(const struct adapter *adapter, const union ibv_gid *group)
{
	return g_hash_table_lookup(adapter->multicast_groups, group);
}
