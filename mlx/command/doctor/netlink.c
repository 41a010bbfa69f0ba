/* Lists devices and ports through RDMA netlink, which knows this network namespace's own. */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include "mlx/command/doctor/devices.h"

struct listing {
	json_t *devices;
	GArray *indices; /* the kernel's number for each of them */
};

static const char *string_in(struct nl_msg *message, int type)
{
	struct nlattr *attribute = nlmsg_find_attr(nlmsg_hdr(message), 0, type);

	return attribute ? nla_get_string(attribute) : NULL;
}

static unsigned int number_in(struct nl_msg *message, int type)
{
	struct nlattr *attribute = nlmsg_find_attr(nlmsg_hdr(message), 0, type);

	if (!attribute)
		return 0;
	return nla_len(attribute) == 1 ? nla_get_u8(attribute) : nla_get_u32(attribute);
}

static int take_device(struct nl_msg *message, void *argument)
{
	struct listing *listing = argument;
	uint32_t index = number_in(message, RDMA_NLDEV_ATTR_DEV_INDEX);

	add_device(listing->devices, string_in(message, RDMA_NLDEV_ATTR_DEV_NAME),
		   string_in(message, RDMA_NLDEV_ATTR_FW_VERSION));
	g_array_append_val(listing->indices, index);
	return NL_OK;
}

static int take_port(struct nl_msg *message, void *device)
{
	/* The kernel gives a LID, if only 0, for just the InfiniBand ports. */
	bool infiniband = nlmsg_find_attr(nlmsg_hdr(message), 0, RDMA_NLDEV_ATTR_LID);

	add_port(device, number_in(message, RDMA_NLDEV_ATTR_PORT_INDEX),
		 number_in(message, RDMA_NLDEV_ATTR_PORT_STATE), infiniband,
		 number_in(message, RDMA_NLDEV_ATTR_LID));
	return NL_OK;
}

/* `device_index` may be null. Returns whether the kernel answered in full. */
static bool dump(struct nl_sock *socket, int command, const uint32_t *device_index,
		 nl_recvmsg_msg_cb_t take, void *argument)
{
	struct nl_msg *request =
		nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP);
	bool sent = request &&
		    (!device_index ||
		     !nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *device_index)) &&
		    nl_send_auto(socket, request) >= 0;

	nlmsg_free(request);
	return sent && !nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take, argument) &&
	       !nl_recvmsgs_default(socket);
}

static bool list(struct nl_sock *socket, json_t *devices)
{
	g_autoptr(GArray) indices = g_array_new(false, false, sizeof(uint32_t));

	nl_socket_disable_auto_ack(socket);
	if (nl_connect(socket, NETLINK_RDMA) || !dump(socket, RDMA_NLDEV_CMD_GET, NULL, take_device,
						      &(struct listing){ devices, indices }))
		return false;
	for (unsigned int i = 0; i < indices->len; i++)
		if (!dump(socket, RDMA_NLDEV_CMD_PORT_GET, &g_array_index(indices, uint32_t, i),
			  take_port, json_array_get(devices, i)))
			return false;
	return true;
}

json_t *devices_from_netlink(void)
{
	struct nl_sock *socket = nl_socket_alloc();
	json_auto_t *devices = json_array();
	bool listed = socket && list(socket, devices);

	nl_socket_free(socket);
	return listed ? json_incref(devices) : NULL;
}
