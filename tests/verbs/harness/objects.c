/* Creates the common objects, skipping the case where the adapter lacks one. */
#include "harness/objects.h"

#include <fcntl.h>

struct ibv_qp_init_attr_ex qp_attr_on(const struct adapter *adapter, struct ibv_cq *cq)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = variant_qp_type(),
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = adapter->pd,
	};
}

struct ibv_qp *idle_qp_on(const struct adapter *adapter, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_on(adapter, cq);

	return OWN(ibv_create_qp_ex(adapter->context, &attr));
}

struct adapter *own_adapter(struct ibv_context *context, const struct adapter *like)
{
	struct adapter *adapter = OWN_ARRAY(struct adapter, 1);

	assert_int_equal(provider_of(context), provider_of(like->context));
	*adapter = *like;
	adapter->context = context;
	adapter->pd = OWN(ibv_alloc_pd(context));
	return adapter;
}

struct ibv_context *own_imported_context(const struct adapter *adapter)
{
	return OWN(ibv_import_device(fcntl(adapter->context->cmd_fd, F_DUPFD_CLOEXEC, 0)));
}

struct ibv_cq *own_cq(const struct adapter *adapter, int entries)
{
	return OWN(cq_create(adapter->context, variant_poll_api(), entries, NULL));
}

struct ibv_cq *own_notifying_cq(const struct adapter *adapter, int entries)
{
	struct ibv_comp_channel *channel = OWN(ibv_create_comp_channel(adapter->context));

	return OWN(cq_create(adapter->context, variant_poll_api(), entries, channel));
}

struct ibv_mr *own_null_mr(struct ibv_pd *pd)
{
	struct ibv_mr *mr = ibv_alloc_null_mr(pd);

	require(mr || errno != EOPNOTSUPP, "a null memory region");
	return OWN(mr);
}

struct ibv_xrcd *own_xrcd(const struct adapter *adapter)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	require(adapter->device_attr.orig_attr.device_cap_flags & IBV_DEVICE_XRC, "XRC");
	return OWN(ibv_open_xrcd(adapter->context, &attr));
}

struct ibv_qp_attr query_qp(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_CAP | IBV_QP_AV, &init_attr));
	return attr;
}

uint32_t mtu_bytes(const struct adapter *adapter)
{
	return 256U << (adapter->port_attr.active_mtu - IBV_MTU_256);
}
