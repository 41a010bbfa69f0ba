/*
 * Decides whether we can serve the loaded library. A vendor's build may carry a known name and
 * still have backports, so each layout that has ever changed is tried on the library itself, with
 * scratch objects that never reach the kernel.
 */
#include <dlfcn.h>

#include "kernel-abi/library.h"
#include "kernel-abi/release.h"

/* Far more than any library will add to a structure. */
#define SLACK 1024

#define NO_FILE (-1)

static bool finds_builders_flag(void)
{
	struct ibv_qp_ex *(*to_qp_ex)(struct ibv_qp *) =
		dlvsym(RTLD_DEFAULT, "ibv_qp_to_qp_ex", "IBVERBS_1.6");
	struct {
		union verbs_qp qp;
		uint8_t slack[SLACK];
	} scratch = { .qp.room = { 0 } };

	verbs_qp_offer_builders(&scratch.qp);
	return to_qp_ex && to_qp_ex(&scratch.qp.ibv);
}

static void mark_reached(struct ibv_pd *pd)
{
	pd->handle = true;
}

/* A slot added or removed anywhere in the table would move the last. */
static bool finds_last_operation(struct verbs_context_room *room)
{
	void (*unimport_pd)(struct ibv_pd *) =
		dlvsym(RTLD_DEFAULT, "ibv_unimport_pd", "IBVERBS_1.10");
	struct ibv_pd pd = { .context = &room->built_against.context };

	verbs_context_install(room, &(struct verbs_operations){ .unimport_pd = mark_reached });
	if (unimport_pd)
		unimport_pd(&pd);
	return pd.handle;
}

static const char *object_to_context(void)
{
	/* The reference that is ours keeps the library from freeing it. */
	struct {
		struct verbs_device verbs;
		uint8_t slack[SLACK];
	} device = { .verbs.refcount = 1 };
	struct verbs_context_room *room =
		verbs_context_new(&device.verbs.device, NO_FILE, sizeof(*room) + SLACK, 0);
	const char *objection = NULL;

	if (!room)
		return "could not be examined for lack of memory";
	if (room->built_against.context.device != &device.verbs.device)
		objection = "has a context unlike that of its release";
	else if (!finds_last_operation(room))
		objection = "has an operation table unlike that of its release";
	verbs_context_free(room);
	return objection;
}

static const char *examine(void)
{
	if (!loaded_library()->release)
		return "is not a release that this version of mlxv knows";
	if (!verbs_bind_helpers())
		return "has private functions unlike those of its release";
	if (!finds_builders_flag())
		return "has a QP unlike that of its release";
	return object_to_context();
}

const char *verbs_library_objection(void)
{
	static bool accepted;
	const char *objection = accepted ? NULL : examine();

	accepted = !objection;
	return objection;
}
