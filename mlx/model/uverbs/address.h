/* Checks an address as the kernel does, and turns it into the adapter's form and back. */
#ifndef SIM_UVERBS_ADDRESS_H
#define SIM_UVERBS_ADDRESS_H

#include <rdma/ib_user_verbs.h>

#include "engine/fabric.h"

/* Each returns an errno value. On Ethernet, the second also finds the destination's MAC address. */
int address_check(const struct adapter *adapter, const struct ib_uverbs_qp_dest *address,
		  struct address_vector *path);
int address_resolve(const struct adapter *adapter, const struct ib_uverbs_qp_dest *address,
		    struct address_vector *path);
struct ib_uverbs_qp_dest address_describe(const struct address_vector *path, uint8_t port);

#endif
