#include "kernel-abi/release.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define QP_HAS_BUILDERS (1U << 1)

/* A run of releases that look alike to a provider. */
struct release {
	unsigned int first, last;
	unsigned int private_abi;   /* the N of IBVERBS_PRIVATE_N */
	unsigned int context_slots; /* pointers added at the front of verbs_context */
	unsigned int qp_builders;   /* pointers added at the end of ibv_qp_ex */
};

static const struct release releases[] = {
	{ 39, 43, 34, 0, 0 }, { 44, 44, 34, 0, 1 }, { 45, 56, 34, 0, 2 }, { 57, 58, 57, 0, 2 },
	{ 59, 61, 59, 3, 2 }, { 62, 63, 59, 4, 2 }, { 64, 64, 64, 6, 2 }, { 65, 65, 65, 6, 2 },
};

/* The releases in which a helper gained a parameter before its last. */
#define GET_CONTEXT_TAKES_FILES 57
#define CREATE_CQ_TAKES_MEMORY 59

/* How far past the newest known private ABI we look for a library to decline devices to. */
#define FURTHEST_PRIVATE_ABI 200

struct verbs_helpers ibv_cmd;

static struct {
	char name[NAME_MAX + 1];
	unsigned int number;
	const struct release *release;
	void *(*alloc_context)(struct ibv_device *, int, size_t, size_t, uint32_t);
	void (*uninit_context)(struct verbs_context *);
	void (*set_ops)(struct verbs_context *, void *const *);
	int (*early_get_context)(struct verbs_context *, MESSAGE, MESSAGE);
	int (*early_create_cq_ex)(struct ibv_context *, const struct ibv_cq_init_attr_ex *,
				  union verbs_cq *, MESSAGE, MESSAGE, uint32_t);
} library = { .name = "libibverbs" };

static int early_get_context(struct verbs_context *context, void *request, size_t request_size,
			     void *files, void *reply, size_t reply_size)
{
	(void)files;
	return library.early_get_context(context, request, request_size, reply, reply_size);
}

static int early_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			      void *memory, union verbs_cq *cq, void *request, size_t request_size,
			      void *reply, size_t reply_size, uint32_t flags)
{
	(void)memory;
	return library.early_create_cq_ex(context, attr, cq, request, request_size, reply,
					  reply_size, flags);
}

static void *private_symbol(const char *name, unsigned int private_abi)
{
	char version[32];

	snprintf(version, sizeof(version), "IBVERBS_PRIVATE_%u", private_abi);
	return dlvsym(RTLD_DEFAULT, name, version);
}

#define HELPER_BINDING(name, parameters) { "ibv_cmd_" #name, &ibv_cmd.name },

static bool bind_helpers(unsigned int private_abi)
{
	static const struct {
		const char *name;
		void *pointer;
	} bindings[] = { { "_verbs_init_and_alloc_context", &library.alloc_context },
			 { "verbs_uninit_context", &library.uninit_context },
			 { "verbs_set_ops", &library.set_ops },
			 { "execute_ioctl", &ibv_cmd.execute_ioctl },
			 { "ibv_query_gid_type", &ibv_cmd.query_gid_type },
			 { "ibv_cmd_get_context", &library.early_get_context },
			 { "ibv_cmd_create_cq_ex", &library.early_create_cq_ex },
			 VERBS_HELPERS(HELPER_BINDING) };

	for (size_t i = 0; i < COUNT(bindings); i++) {
		void *symbol = private_symbol(bindings[i].name, private_abi);

		if (!symbol)
			return false;
		memcpy(bindings[i].pointer, &symbol, sizeof(symbol));
	}
	if (library.number < GET_CONTEXT_TAKES_FILES)
		ibv_cmd.get_context = early_get_context;
	if (library.number < CREATE_CQ_TAKES_MEMORY)
		ibv_cmd.create_cq_ex = early_create_cq_ex;
	return true;
}

/* Layouts have changed under one private ABI number, so go by libibverbs.so.1.API.RELEASE.PATCH. */
static const struct release *identify(const void *symbol, unsigned int private_abi)
{
	char path[PATH_MAX];
	Dl_info origin;

	if (!dladdr(symbol, &origin) || !realpath(origin.dli_fname, path))
		return NULL;
	snprintf(library.name, sizeof(library.name), "%s", basename(path));
	/* NOLINTNEXTLINE(cert-err34-c): a number out of range matches no release. */
	if (sscanf(library.name, "libibverbs.so.1.%*u.%u", &library.number) != 1)
		return NULL;
	for (const struct release *known = releases; known < releases + COUNT(releases); known++)
		if (known->first <= library.number && library.number <= known->last)
			return known->private_abi == private_abi ? known : NULL;
	return NULL;
}

bool verbs_register(const struct verbs_device_ops *driver)
{
	for (unsigned int abi = releases[0].private_abi; abi <= FURTHEST_PRIVATE_ABI; abi++) {
		void (*register_driver)(const struct verbs_device_ops *);
		char name[32];

		snprintf(name, sizeof(name), "verbs_register_driver_%u", abi);
		register_driver = private_symbol(name, abi);
		if (register_driver) {
			library.release = identify(register_driver, abi);
			register_driver(driver);
			return library.release && bind_helpers(abi);
		}
	}
	return false;
}

const char *verbs_library_name(void)
{
	return library.name;
}

/* In every release, query_port is the member that was first when verbs_context began to grow. */
static size_t context_offset(void)
{
	return offsetof(struct verbs_context_room, built_against.query_port) -
	       library.release->context_slots * sizeof(void *);
}

void *verbs_context_new(struct ibv_device *device, int cmd_fd, size_t size, uint32_t driver_id)
{
	return library.alloc_context(device, cmd_fd, size, context_offset(), driver_id);
}

void verbs_context_free(struct verbs_context_room *room)
{
	library.uninit_context(verbs_context_of(room));
	free(room);
}

struct verbs_context *verbs_context_of(struct verbs_context_room *room)
{
	return (void *)((uint8_t *)room + context_offset());
}

#define FILLED_SLOT(result, name, parameters) { FIRST_RELEASE, ours->name },
#define EMPTY_SLOT(release, name) { release, NULL },

void verbs_context_install(struct verbs_context_room *room, const struct verbs_operations *ours)
{
	const struct {
		unsigned int since;
		void *function;
	} slots[] = { VERBS_OPERATIONS(FILLED_SLOT, EMPTY_SLOT) };
	void *table[COUNT(slots)];
	size_t filled = 0;

	for (size_t i = 0; i < COUNT(slots); i++)
		if (slots[i].since <= library.number)
			table[filled++] = slots[i].function;
	library.set_ops(verbs_context_of(room), table);
}

void verbs_qp_offer_builders(union verbs_qp *qp)
{
	size_t size = VERBS_QP_FIRST_TAIL + library.release->qp_builders * sizeof(void *);
	size_t padding = -size % alignof(struct ibv_qp_ex);
	uint32_t *comp_mask = (void *)(qp->room + size + padding);

	*comp_mask |= QP_HAS_BUILDERS;
}
