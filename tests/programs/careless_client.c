/*
 * Two habits that sanitizers forgive on stock. Threads share data under no lock but the QP's and
 * the CQ's, and at exit only the context still leads to the QP.
 */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>

#include "support/must.h"

enum {
	THREADS = 2,
	WRITES = 3000, /* by each, which would earn a bias */
};

struct shared {
	struct ibv_qp_ex *qp;
	struct ibv_cq_ex *cq;
	int posted, polled;
};

static struct ibv_context *volatile context;

static void *post_and_poll(void *argument)
{
	struct shared *shared = argument;

	for (int i = 0; i < WRITES; i++) {
		ibv_wr_start(shared->qp);
		shared->qp->wr_id = shared->posted++;
		shared->qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_rdma_write(shared->qp, 0, 0);
		ibv_wr_set_sge_list(shared->qp, 0, NULL);
		if (i % 2) {
			ibv_wr_abort(shared->qp);
			continue;
		}
		MUST(ibv_wr_complete(shared->qp));
		while (ibv_start_poll(shared->cq, &(struct ibv_poll_cq_attr){ 0 }))
			sched_yield();
		shared->polled++;
		ibv_end_poll(shared->cq);
	}
	return NULL;
}

static struct ibv_qp_ex *connected_qp(struct ibv_cq *cq)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = THREADS, .max_send_sge = 1 },
		.qp_type = IBV_QPT_UC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = MUST_GET(ibv_alloc_pd(context)),
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct ibv_qp *qp = MUST_GET(ibv_create_qp_ex(context, &attr));
	struct ibv_qp_attr state = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .dlid = 1, .port_num = 1 },
	};

	MUST(ibv_modify_qp(qp, &state,
			   IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	state.qp_state = IBV_QPS_RTR;
	MUST(ibv_modify_qp(qp, &state,
			   IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				   IBV_QP_RQ_PSN));
	state.qp_state = IBV_QPS_RTS;
	MUST(ibv_modify_qp(qp, &state, IBV_QP_STATE | IBV_QP_SQ_PSN));
	return ibv_qp_to_qp_ex(qp);
}

/* On a thread of its own, whose stack no leak checker will search. */
static void *run(void *unused)
{
	struct shared shared = { 0 };
	pthread_t threads[THREADS];

	shared.cq = MUST_GET(
		ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ .cqe = THREADS }));
	shared.qp = connected_qp(ibv_cq_ex_to_cq(shared.cq));
	for (int i = 0; i < THREADS; i++)
		MUST(pthread_create(&threads[i], NULL, post_and_poll, &shared));
	for (int i = 0; i < THREADS; i++)
		MUST(pthread_join(threads[i], NULL));
	printf("%d posted, %d polled\n", shared.posted, shared.polled);
	return unused;
}

int main(void)
{
	struct ibv_device **devices = MUST_GET(ibv_get_device_list(NULL));
	pthread_t thread;

	context = MUST_GET(ibv_open_device(devices[0]));
	ibv_free_device_list(devices);
	MUST(pthread_create(&thread, NULL, run, NULL));
	MUST(pthread_join(thread, NULL));
	return 0;
}
