#include "kernel-abi/release.h"

#include <stdlib.h>

#include "kernel-abi/library.h"

#define QP_HAS_BUILDERS (1U << 1)

/* Zeros behind a table, for a library that believes it to be longer. */
#define SPARE_SLOTS 32

/* A library that we do not know may lay a driver out differently, so it gets as little as works. */
static const struct verbs_device_ops *able_only_to_decline(const struct verbs_device_ops *driver)
{
	static struct {
		struct verbs_device_ops driver;
		void *spare[SPARE_SLOTS];
	} padded;

	padded.driver.name = driver->name;
	padded.driver.match_table = driver->match_table;
	padded.driver.match_device = driver->match_device;
	return &padded.driver;
}

void verbs_register(const struct verbs_device_ops *driver)
{
	void (*register_driver)(const struct verbs_device_ops *) = library_registrar();

	if (register_driver)
		register_driver(loaded_library()->release ? driver : able_only_to_decline(driver));
}

const char *verbs_library_name(void)
{
	return loaded_library()->file_name;
}

/* In every release, query_port is the member that was first when verbs_context began to grow. */
static size_t context_offset(void)
{
	return offsetof(struct verbs_context_room, built_against.query_port) -
	       loaded_library()->release->context_slots * sizeof(void *);
}

void *verbs_context_new(struct ibv_device *device, int cmd_fd, size_t size, uint32_t driver_id)
{
	return ibv_cmd.alloc_context(device, cmd_fd, size, context_offset(), driver_id);
}

void verbs_context_free(struct verbs_context_room *room)
{
	ibv_cmd.uninit_context(verbs_context_of(room));
	free(room);
}

struct verbs_context *verbs_context_of(struct verbs_context_room *room)
{
	return (void *)((uint8_t *)room + context_offset());
}

#define SLOT(result, name, parameters) { FIRST_RELEASE, ours->name },
#define LATER_SLOT(release, result, name, parameters) { release, ours->name },
#define EMPTY_SLOT(release, name) { release, NULL },

void verbs_context_install(struct verbs_context_room *room, const struct verbs_operations *ours)
{
	const struct {
		unsigned int since;
		void *function;
	} slots[] = { VERBS_OPERATIONS(SLOT, LATER_SLOT, EMPTY_SLOT) };
	enum {
		SLOTS = sizeof(slots) / sizeof(slots[0])
	};
	unsigned int release = loaded_library()->number;
	void *table[SLOTS + SPARE_SLOTS] = { 0 };
	size_t filled = 0;

	for (size_t i = 0; i < SLOTS; i++)
		if (slots[i].since <= release)
			table[filled++] = slots[i].function;
	ibv_cmd.set_ops(verbs_context_of(room), table);
}

void verbs_qp_offer_builders(union verbs_qp *qp)
{
	size_t size = VERBS_QP_FIRST_TAIL + loaded_library()->release->qp_builders * sizeof(void *);
	size_t padding = -size % alignof(struct ibv_qp_ex);
	uint32_t *comp_mask = (void *)(qp->room + size + padding);

	*comp_mask |= QP_HAS_BUILDERS;
}

bool verbs_release_is_at_least(unsigned int release)
{
	return loaded_library()->number >= release;
}
