/* Handles and lifetimes. */
#include "uverbs/object.h"

#include "uverbs/file.h"

void *object_create(struct device *device, const struct object_type *type)
{
	struct object *object = g_malloc0(type->size);

	object->type = type;
	object->device = device;
	object->link.data = object;
	return object;
}

static struct table *handles_of(const struct object *object)
{
	return object->type->numbered_apart ? &object->file->apart_handles : &object->file->handles;
}

void object_give_handle(struct object *object, struct file *file)
{
	object->file = file;
	table_add(handles_of(object), object, &object->handle);
	g_queue_push_tail_link(&file->objects, &object->link);
}

void *object_find(const struct file *file, uint64_t handle, const struct object_type *type)
{
	const struct table *table =
		handle < FIRST_APART_HANDLE ? &file->handles : &file->apart_handles;
	struct object *object = handle <= UINT32_MAX ? table_find(table, handle) : NULL;

	return object && (!type || object->type == type) ? object : NULL;
}

void object_use(struct object *user, void *used)
{
	if (!used)
		return;
	((struct object *)used)->users++;
	user->used = g_slist_prepend(user->used, used);
}

/* NOLINTNEXTLINE(misc-no-recursion): objects use each other only a few deep */
void object_stop_using(struct object *user, void *used)
{
	struct object *object = used;

	user->used = g_slist_remove(user->used, used);
	if (!--object->users && !object->file)
		object_destroy(object);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void object_destroy(struct object *object)
{
	if (object->file) {
		table_remove(handles_of(object), object->handle);
		g_queue_unlink(&object->file->objects, &object->link);
		object->file = NULL;
	}
	if (object->users)
		return;
	if (object->type->release)
		object->type->release(object);
	subscription_end(&object->events);
	while (object->used)
		object_stop_using(object, object->used->data);
	g_free(object);
}
