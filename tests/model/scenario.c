/* Connects the two devices, and runs the scenario that the command line names. */
#include "scenario.h"

#include <stdio.h>
#include <unistd.h>

struct end near, far;

struct ibv_qp *new_qp(const struct end *end, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};

	return ibv_create_qp(end->adapter.pd, &attr);
}

void post_write(struct ibv_qp *qp)
{
	struct ibv_sge sge = buffer_sge(near.buffer, 0, MESSAGE_BYTES);
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { buffer_address(far.buffer, 0), far.buffer->mr->rkey },
	};

	MUST(ibv_post_send(qp, &wr, &bad));
}

enum ibv_wc_status next_status(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	cq_wait(cq, POLL_CQ, 1, &wc);
	return wc.status;
}

void kick(void)
{
	struct ibv_port_attr port;

	MUST(ibv_query_port(far.adapter.context, far.adapter.port, &port));
}

void check_write(uint32_t seed)
{
	pattern_fill(near.buffer->bytes, MESSAGE_BYTES, seed);
	post_write(near.qp);
	kick();
	CHECK(next_status(near.cq) == IBV_WC_SUCCESS);
	CHECK(pattern_span(far.buffer->bytes, MESSAGE_BYTES, seed) == MESSAGE_BYTES);
}

static void open_end(struct end *end, const char *device)
{
	adapter_open(&end->adapter, &(struct adapter_choice){ device, PROVIDER_STOCK, .port = 1 });
	end->cq = cq_create(end->adapter.context, POLL_CQ, QUEUE_DEPTH, NULL);
	end->qp = MUST_GET(new_qp(end, end->cq));
	end->buffer = buffer_create(end->adapter.pd, MESSAGE_BYTES,
				    IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
}

static void write_once(void)
{
	check_write(1);
}

int main(int argc, char **argv)
{
	static const struct scenario basic_scenarios[] = { { "write", write_once }, { 0 } };
	const struct scenario *const lists[] = { basic_scenarios, doorbell_scenarios,
						 kernel_scenarios, crowd_scenarios,
						 injection_scenarios };

	for (size_t i = 0; argc == 2 && i < ARRAY_LENGTH(lists); i++) {
		for (const struct scenario *scenario = lists[i]; scenario->name; scenario++) {
			if (strcmp(scenario->name, argv[1]) != 0)
				continue;
			open_end(&near, "mlx5_0");
			open_end(&far, "mlx5_1");
			qp_connect(near.qp, &near.adapter, far.qp, &far.adapter);
			scenario->run();
			puts("done");
			/* The objects are left for the model to clean up, so they are no leak. */
			_exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
		}
	}
	errx(EXIT_FAILURE, "usage: %s SCENARIO", argv[0]);
}
