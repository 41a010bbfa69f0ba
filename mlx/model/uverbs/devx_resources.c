/* What the kernel hands a DEVX client to build with: umems, pacing entries and virtio doorbells. */
#include "firmware/umem.h"
#include "uverbs/devx.h"
#include "uverbs/objects.h"

#define PACING_CONTEXT_BYTES 48
#define WRITE_ACCESS (IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE)
#define UMEM_ACCESS \
	(WRITE_ACCESS | IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_RELAXED_ORDERING)

struct umem_object {
	struct object object;
	struct pin pin;
};

static void release_umem(struct object *object)
{
	umem_destroy(&object->device->firmware, object->number);
	pin_release(&((struct umem_object *)object)->pin);
}

const struct object_type umem_type = {
	.size = sizeof(struct umem_object),
	.release = release_umem,
};

struct object *devx_find_umem(const struct file *file, const struct memory *memory)
{
	for (const GList *link = file->objects.tail; link; link = link->prev) {
		struct object *object = link->data;

		if (object->type == &umem_type &&
		    umem_memory(&file->device->firmware, object->number, 0, 0) == memory)
			return object;
	}
	return NULL;
}

static int register_umem(struct call *call)
{
	const struct buffer buffer = {
		.memory = &call->caller->memory,
		.address = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR),
	};
	uint64_t length = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
	uint64_t access = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS);
	struct umem_object *umem = call_create(call, &umem_type);
	int error;

	if (!call->file->has_devx || access & ~UMEM_ACCESS ||
	    (access & WRITE_ACCESS && !(access & IB_UVERBS_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	error = pin_range(&umem->pin, call->caller, buffer.address, length, access & WRITE_ACCESS);
	if (error)
		return error;
	if (!umem_create(&call->device->firmware, &buffer, length, &umem->object.number))
		return ENOMEM;
	call_output_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, umem->object.number);
	return 0;
}

/* An entry of the adapter's rate table. Clients that ask for the same rate may share one. */
struct pacing_entry {
	struct object object;
	bool dedicated;
	uint8_t context[PACING_CONTEXT_BYTES];
};

static void release_pacing_entry(struct object *entry)
{
	if (entry->number)
		table_remove(&entry->device->pacing_entries, entry->number);
}

static const struct object_type pacing_entry_type = {
	.size = sizeof(struct pacing_entry),
	.release = release_pacing_entry,
};
static const struct object_type pacing_type = { .size = sizeof(struct object) };

static struct pacing_entry *find_shared_entry(const struct device *device, const void *context)
{
	TABLE_FOREACH(struct pacing_entry, entry, &device->pacing_entries)
		if (!entry->dedicated && !memcmp(entry->context, context, sizeof(entry->context)))
			return entry;
	return NULL;
}

static int allocate_pacing(struct call *call)
{
	const void *context = call_input(call, MLX5_IB_ATTR_PP_OBJ_ALLOC_CTX);
	uint64_t flags = call_number(call, MLX5_IB_ATTR_PP_OBJ_ALLOC_FLAGS);
	struct pacing_entry *entry = flags ? NULL : find_shared_entry(call->device, context);
	struct object *handle = call_create(call, &pacing_type);

	if (!call->file->has_devx || flags & ~MLX5_IB_UAPI_PP_ALLOC_FLAGS_DEDICATED_INDEX)
		return EINVAL;
	if (!entry) {
		entry = object_create(call->device, &pacing_entry_type);
		entry->dedicated = flags;
		memcpy(entry->context, context, sizeof(entry->context));
		table_add(&call->device->pacing_entries, entry, &entry->object.number);
	}
	object_use(handle, entry);
	handle->number = entry->object.number;
	call_output_number(call, MLX5_IB_ATTR_PP_OBJ_ALLOC_INDEX, handle->number);
	return handle->number ? 0 : ENOSPC;
}

/* A VAR is the doorbell page of a virtio queue. No such queue can be made, so nothing reads it. */
struct var_object {
	struct object object;
	struct mapping mapping;
};

static void release_var(struct object *object)
{
	mapping_release(&((struct var_object *)object)->mapping);
}

static const struct object_type var_type = {
	.size = sizeof(struct var_object),
	.release = release_var,
};

static int allocate_var(struct call *call)
{
	struct var_object *var = call_create(call, &var_type);
	const struct mapping *mapping = &var->mapping;

	if (!mapping_create(&var->mapping, call->file, MMAP_COMMAND_OBJECT, UAR_BYTES))
		return ENOMEM;
	call_output_number(call, MLX5_IB_ATTR_VAR_OBJ_ALLOC_PAGE_ID, mapping->index);
	call_output_number(call, MLX5_IB_ATTR_VAR_OBJ_ALLOC_MMAP_OFFSET, mapping_offset(mapping));
	call_output_number(call, MLX5_IB_ATTR_VAR_OBJ_ALLOC_MMAP_LENGTH, mapping->shared.length);
	return 0;
}

static const struct method methods[] = {
	{ "DEVX_UMEM_REG",
	  MLX5_IB_OBJECT_DEVX_UMEM,
	  MLX5_IB_METHOD_DEVX_UMEM_REG,
	  register_umem,
	  {
		  NEW(MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE),
		  IN(MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR, REQUIRED, EXACTLY(uint64_t)),
		  IN(MLX5_IB_ATTR_DEVX_UMEM_REG_LEN, REQUIRED, EXACTLY(uint64_t)),
		  FLAGS(MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS, OPTIONAL),
		  IN(MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP, OPTIONAL, EXACTLY(uint64_t)),
		  OUT(MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, REQUIRED, EXACTLY(uint32_t)),
	  } },
	{ "DEVX_UMEM_DEREG",
	  MLX5_IB_OBJECT_DEVX_UMEM,
	  MLX5_IB_METHOD_DEVX_UMEM_DEREG,
	  call_destroy,
	  {
		  OBJECT(MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE, REQUIRED, umem_type),
	  } },
	{ "PP_ALLOC",
	  MLX5_IB_OBJECT_PP,
	  MLX5_IB_METHOD_PP_OBJ_ALLOC,
	  allocate_pacing,
	  {
		  NEW(MLX5_IB_ATTR_PP_OBJ_ALLOC_HANDLE),
		  IN(MLX5_IB_ATTR_PP_OBJ_ALLOC_CTX, REQUIRED, .shortest = 1,
		     .longest = PACING_CONTEXT_BYTES),
		  FLAGS(MLX5_IB_ATTR_PP_OBJ_ALLOC_FLAGS, REQUIRED),
		  OUT(MLX5_IB_ATTR_PP_OBJ_ALLOC_INDEX, REQUIRED, EXACTLY(uint16_t)),
	  } },
	{ "PP_DESTROY",
	  MLX5_IB_OBJECT_PP,
	  MLX5_IB_METHOD_PP_OBJ_DESTROY,
	  call_destroy,
	  {
		  OBJECT(MLX5_IB_ATTR_PP_OBJ_DESTROY_HANDLE, REQUIRED, pacing_type),
	  } },
	{ "VAR_ALLOC",
	  MLX5_IB_OBJECT_VAR,
	  MLX5_IB_METHOD_VAR_OBJ_ALLOC,
	  allocate_var,
	  {
		  NEW(MLX5_IB_ATTR_VAR_OBJ_ALLOC_HANDLE),
		  OUT(MLX5_IB_ATTR_VAR_OBJ_ALLOC_PAGE_ID, REQUIRED, EXACTLY(uint32_t)),
		  OUT(MLX5_IB_ATTR_VAR_OBJ_ALLOC_MMAP_OFFSET, REQUIRED, EXACTLY(uint64_t)),
		  OUT(MLX5_IB_ATTR_VAR_OBJ_ALLOC_MMAP_LENGTH, REQUIRED, EXACTLY(uint32_t)),
	  } },
	{ "VAR_DESTROY",
	  MLX5_IB_OBJECT_VAR,
	  MLX5_IB_METHOD_VAR_OBJ_DESTROY,
	  call_destroy,
	  {
		  OBJECT(MLX5_IB_ATTR_VAR_OBJ_DESTROY_HANDLE, REQUIRED, var_type),
	  } },
	{ 0 },
};

const struct command_set devx_resource_commands = { methods, NULL };
