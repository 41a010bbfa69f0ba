#include "kernel-abi/helpers.h"

#include <errno.h>
#include <string.h>

#include "kernel-abi/library.h"

/* The releases in which a helper gained a parameter that matters to us. */
#define DMABUF_MR_TAKES_METHOD 54
#define GET_CONTEXT_TAKES_FILES 57
#define CREATE_CQ_TAKES_MEMORY 59

struct verbs_helpers ibv_cmd;

static struct {
	int (*get_context)(struct verbs_context *, MESSAGE, MESSAGE);
	int (*create_cq_ex)(struct ibv_context *, const struct ibv_cq_init_attr_ex *,
			    union verbs_cq *, MESSAGE, MESSAGE, uint32_t);
	__typeof__(ibv_cmd.reg_dmabuf_mr) reg_dmabuf_mr;
} early;

static int early_get_context(struct verbs_context *context, void *request, size_t request_size,
			     void *files, void *reply, size_t reply_size)
{
	(void)files;
	return early.get_context(context, request, request_size, reply, reply_size);
}

static int early_create_cq_ex(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			      void *memory, union verbs_cq *cq, void *request, size_t request_size,
			      void *reply, size_t reply_size, uint32_t flags)
{
	(void)memory;
	return early.create_cq_ex(context, attr, cq, request, request_size, reply, reply_size,
				  flags);
}

static int early_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
			       int fd, int access, struct verbs_mr *mr, struct method *more)
{
	if (more)
		return EOPNOTSUPP;
	/* A vendor may have backported the parameter. */
	return early.reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, NULL);
}

#define BINDING(name, parameters) { FIRST_RELEASE, "ibv_cmd_" #name, &ibv_cmd.name },
#define LATER_BINDING(release, name, parameters) { release, "ibv_cmd_" #name, &ibv_cmd.name },

static const struct binding {
	unsigned int since;
	const char *symbol;
	void *pointer;
} bindings[] = {
	/* clang-format off */
	VERBS_HELPERS(BINDING)
	VERBS_LATER_HELPERS(LATER_BINDING)
	{ FIRST_RELEASE, "_verbs_init_and_alloc_context", &ibv_cmd.alloc_context },
	{ FIRST_RELEASE, "verbs_uninit_context", &ibv_cmd.uninit_context },
	{ FIRST_RELEASE, "verbs_set_ops", &ibv_cmd.set_ops },
	{ FIRST_RELEASE, "execute_ioctl", &ibv_cmd.execute_ioctl },
	{ FIRST_RELEASE, "verbs_open_device", &ibv_cmd.open_device },
	{ FIRST_RELEASE, "verbs_init_cq", &ibv_cmd.init_cq },
	{ FIRST_RELEASE, "verbs_allow_disassociate_destroy", &ibv_cmd.removal_destroys },
	{ FIRST_RELEASE, "ibv_query_gid_type", &ibv_cmd.query_gid_type },
	{ FIRST_RELEASE, "ibv_cmd_get_context", &early.get_context },
	{ FIRST_RELEASE, "ibv_cmd_create_cq_ex", &early.create_cq_ex },
	{ FIRST_RELEASE, "ibv_cmd_reg_dmabuf_mr", &early.reg_dmabuf_mr },
	{ 0 },
	/* clang-format on */
};

bool verbs_bind_helpers(void)
{
	unsigned int release = loaded_library()->number;

	for (const struct binding *binding = bindings; binding->symbol; binding++) {
		void *address = library_private_symbol(binding->symbol);

		/* A helper ahead of its time is a backport, which may have brought more. */
		if (!address != (release < binding->since))
			return false;
		memcpy(binding->pointer, &address, sizeof(address));
	}
	if (release < DMABUF_MR_TAKES_METHOD)
		ibv_cmd.reg_dmabuf_mr = early_reg_dmabuf_mr;
	if (release < GET_CONTEXT_TAKES_FILES)
		ibv_cmd.get_context = early_get_context;
	if (release < CREATE_CQ_TAKES_MEMORY)
		ibv_cmd.create_cq_ex = early_create_cq_ex;
	return true;
}
