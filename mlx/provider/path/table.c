/* One instruction set's entry points. */
#include "mlx/provider/path/path.h"

#define QUOTED(name) QUOTED_AS_IS(name)
#define QUOTED_AS_IS(name) #name

const struct data_path WITH_ISA(data_path) = {
	.name = QUOTED(ISA),
	.connected = &WITH_ISA(sender_connected),
	.xrc = &WITH_ISA(sender_xrc),
	.datagram = &WITH_ISA(sender_datagram),
	.dynamic = &WITH_ISA(sender_dynamic),
	.ethernet = &WITH_ISA(sender_ethernet),
	.ethernet_l2 = &WITH_ISA(sender_ethernet_l2),
	.post_recv = WITH_ISA(post_recv),
	.post_wq_recv = WITH_ISA(post_wq_recv),
	.post_srq_recv = WITH_ISA(post_srq_recv),
	.poll_cq = WITH_ISA(poll_cq),
	.offer_polling = WITH_ISA(offer_polling),
};
