/* Opening a device, and what it says about itself and its port. */
#include "harness/transfer.h"

#include <endian.h>

enum {
	DEFAULT_PARTITION = 0x7fff
};

static void both_device_queries_agree(void)
{
	const struct ibv_device_attr *extended = &near.device_attr.orig_attr;
	struct ibv_device_attr plain;

	MUST(ibv_query_device(near.context, &plain));
	assert_string_equal(plain.fw_ver, extended->fw_ver);
	assert_true(g_regex_match_simple("^\\d+\\.\\d+\\.\\d{4}$", plain.fw_ver, 0, 0));
	assert_int_equal(plain.node_guid, ibv_get_device_guid(near.context->device));
	assert_int_equal(plain.node_guid, extended->node_guid);
	assert_int_equal(plain.vendor_part_id, extended->vendor_part_id);
	assert_int_equal(plain.max_qp_wr, extended->max_qp_wr);
	assert_int_equal(plain.max_sge, extended->max_sge);
	assert_int_equal(plain.device_cap_flags, extended->device_cap_flags);
	assert_true(plain.phys_port_cnt >= near.port);
}

static void the_port_has_an_address(void)
{
	struct ibv_gid_entry entry;
	__be16 pkey;

	assert_in_range(near.port_attr.active_mtu, IBV_MTU_256, near.port_attr.max_mtu);
	assert_true(adapter_is_ethernet(&near) || near.port_attr.lid);
	assert_true(near.gid.global.interface_id);
	MUST(ibv_query_gid_ex(near.context, near.port, near.gid_index, &entry, 0));
	assert_memory_equal(&entry.gid, &near.gid, sizeof(near.gid));
	MUST(ibv_query_pkey(near.context, near.port, 0, &pkey));
	assert_int_equal(be16toh(pkey) & DEFAULT_PARTITION, DEFAULT_PARTITION);
}

static void absent_ports_are_refused(void)
{
	const uint8_t ports[] = { 0, near.device_attr.orig_attr.phys_port_cnt + 1 };

	FOR_EACH(port, ports) {
		struct ibv_ah_attr route = adapter_route(&near, &far);
		struct ibv_port_attr attr;

		assert_int_equal(ibv_query_port(near.context, *port, &attr), EINVAL);
		route.port_num = *port;
		assert_null(ibv_create_ah(near.pd, &route));
	}
}

static void an_unknown_query_extension_is_refused(void)
{
	struct ibv_query_device_ex_input input = { .comp_mask = 1 };
	struct ibv_device_attr_ex attr;

	assert_int_equal(ibv_query_device_ex(near.context, &input, &attr), EINVAL);
}

static void a_context_outlives_its_sibling(void)
{
	struct ibv_context *sibling = OWN(ibv_open_device(near.context->device));
	struct link *link = LINK_OPEN();

	transfer(link, PLAIN_SEND);
	release(sibling);
	transfer_each_opcode(link);
}

static void one_context_talks_to_itself(void)
{
	transfer_each_opcode(LINK_OPEN(.to.adapter = &near));
}

static const struct test tests[] = {
	TEST(both_device_queries_agree),
	TEST(the_port_has_an_address),
	TEST(absent_ports_are_refused, .explains = { "port_num is 0; the ports are 1 to" }),
	TEST(an_unknown_query_extension_is_refused),
	TEST(a_context_outlives_its_sibling),
	TEST(one_context_talks_to_itself, .variants = EVERY_TRANSPORT),
};
TOPIC(device)
