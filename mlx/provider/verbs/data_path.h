/* The entry points of sending, receiving and polling, as compiled for one instruction set. */
#pragma once

#include "mlx/provider/completion/poll.h"
#include "mlx/provider/receive/receive.h"
#include "mlx/provider/send/send.h"

struct data_path {
	const char *name;
	offer_sending_function *offer_post_send, *offer_builders;
	post_recv_function *post_recv;
	post_wq_recv_function *post_wq_recv;
	post_srq_recv_function *post_srq_recv;
	poll_cq_function *poll_cq;
	offer_polling_function *offer_polling;
};

/* MLXV_ISA may name a lesser one than the processor allows. */
const struct data_path *best_data_path(void);
