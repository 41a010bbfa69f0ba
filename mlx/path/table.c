/* One instruction set's entry points. */
#include "mlx/path/path.h"

const struct data_path WITH_ISA(data_path) = {
	.name = ISA_NAME,
	.post_send_for = WITH_ISA(post_send_for),
	.offer_builders = WITH_ISA(offer_builders),
	.post_recv = WITH_ISA(post_recv),
	.post_wq_recv = WITH_ISA(post_wq_recv),
	.post_srq_recv = WITH_ISA(post_srq_recv),
	.poll_cq = WITH_ISA(poll_cq),
	.offer_polling = WITH_ISA(offer_polling),
};
