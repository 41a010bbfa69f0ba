/*
 * What all uverbs objects share. One that has a handle lives until its client destroys it, which
 * is refused while others use it. One without, such as a domain that processes share, lives for as
 * long as it is used.
 */
#ifndef SIM_UVERBS_OBJECT_H
#define SIM_UVERBS_OBJECT_H

#include "uverbs/events.h"

struct object;
struct file;

struct object_type {
	size_t size;
	bool numbered_apart; /* so that the others' handles do not depend on when these are made */
	/* Must cope with an object whose creation stopped half way. May be NULL. */
	void (*release)(struct object *object);
};

struct object {
	const struct object_type *type;
	struct device *device;
	struct file *file; /* NULL without a handle */
	uint32_t handle;
	uint32_t number; /* the adapter's name for it, if it has one */
	unsigned int users;
	GSList *used;
	struct subscription events;
	GList link;
};

/* Returns a zeroed object of the type's size, without a handle. */
void *object_create(struct device *device, const struct object_type *type);
void object_give_handle(struct object *object, struct file *file);
/* Returns NULL unless the handle names an object of the type, or of any if that is NULL. */
void *object_find(const struct file *file, uint64_t handle, const struct object_type *type);
/* `used` may be NULL. */
void object_use(struct object *user, void *used);
void object_stop_using(struct object *user, void *used);
/* Takes the handle away. The object goes at once, or else with its last user. */
void object_destroy(struct object *object);

#endif
