/*
 * Binds us to whichever libibverbs is loaded, and hides how its releases differ. Nothing links
 * against a private symbol, since under another release that would stop the program from starting.
 */
#pragma once

#include "kernel-abi/helpers.h"

/* Offers the driver to libibverbs, whatever its release. */
void verbs_register(const struct verbs_device_ops *driver);

/*
 * Null if we can serve the library. Otherwise the reason, worded to follow its name; match_device
 * must then decline without a look at the device. Until this has returned null, neither `ibv_cmd`
 * nor the contexts and QPs below may be used. libibverbs calls match_device under a lock, which is
 * all the exclusion that this needs.
 */
const char *verbs_library_objection(void);

/* The loaded library's file name, which carries its release. */
const char *verbs_library_name(void);

/*
 * The library's part of a context sits in front of the ibv_context, and grows from release to
 * release. A provider's context starts with this.
 */
struct verbs_context_room {
	void *for_later_releases[16];
	struct verbs_context built_against;
};

/* Allocates `size` zeroed bytes, which start with the room. Failure closes cmd_fd. */
void *verbs_context_new(struct ibv_device *device, int cmd_fd, size_t size, uint32_t driver_id);
/* Closes the context's files and frees it. */
void verbs_context_free(struct verbs_context_room *room);
struct verbs_context *verbs_context_of(struct verbs_context_room *room);
void verbs_context_install(struct verbs_context_room *room, const struct verbs_operations *ours);

/* Makes ibv_qp_to_qp_ex accept the QP. Creating it in the kernel undoes this. */
void verbs_qp_offer_builders(union verbs_qp *qp);

/* For structs that grew: a caller's is no longer than the loaded release has it. */
bool verbs_release_is_at_least(unsigned int release);
