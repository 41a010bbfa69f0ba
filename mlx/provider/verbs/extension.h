/*
 * What the direct verbs have added to a context, a QP or an address handle. They are a layer above
 * this one, and absent from the plugin, so all that we know of it is how to let it go.
 */
#pragma once

#include <stdatomic.h>

#include "mlx/provider/base/compiler.h"

struct extension {
	void (*release)(struct extension *extension);
};

/* Fills a slot once, and returns what is in it. An extension that comes second is released. */
static inline struct extension *extension_attach(struct extension *_Atomic *slot,
						 struct extension *offered)
{
	struct extension *earlier = NULL;

	if (atomic_compare_exchange_strong(slot, &earlier, offered))
		return offered;
	offered->release(offered);
	return earlier;
}

/* Also takes null. */
static inline void extension_release(struct extension *extension)
{
	if (extension)
		extension->release(extension);
}
