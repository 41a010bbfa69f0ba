/* Addressing on an InfiniBand link: LIDs, service levels and the optional GRH. */
#include "harness/transfer.h"

enum {
	SERVICE_LEVELS = 16,
	TRAFFIC_CLASS = 0xa4,
	FLOW_LABEL = 0xbcdef,
	IP_VERSION = 6
};

static void reroute(struct link *link)
{
	link->from.ah = OWN(ibv_create_ah(near.pd, &link->from.attr.ah_attr));
}

static void a_datagram_reports_its_service_level(void)
{
	struct link *link = LINK_OPEN();
	struct ibv_grh grh;

	for (int sl = 0; sl < SERVICE_LEVELS; sl++) {
		link->from.attr.ah_attr.sl = sl;
		reroute(link);
		assert_int_equal(transfer_datagram(link, &grh).sl, sl);
	}
}

static void a_datagram_reports_both_lids(void)
{
	struct link *link = LINK_OPEN();
	struct ibv_ah_attr *route = &link->from.attr.ah_attr;
	struct ibv_grh grh;

	for (int source = 0; source < 1 << near.port_attr.lmc; source++) {
		for (int target = 0; target < 1 << far.port_attr.lmc; target++) {
			struct ibv_wc wc;

			route->src_path_bits = source;
			route->dlid = far.port_attr.lid + target;
			reroute(link);
			wc = transfer_datagram(link, &grh);
			assert_int_equal(wc.slid, near.port_attr.lid + source);
			assert_int_equal(wc.dlid_path_bits, target);
		}
	}
}

static void a_global_datagram_delivers_its_grh(void)
{
	struct link *link = LINK_CREATE();
	struct ibv_ah_attr *route = &link->from.attr.ah_attr;
	struct ibv_grh grh;

	route->is_global = true;
	route->grh.traffic_class = TRAFFIC_CLASS;
	route->grh.flow_label = FLOW_LABEL;
	transfer_datagram(link_connect(link), &grh);
	expect_grh(&grh, link);
	transfer_each_opcode(link);
}

static void a_connection_may_be_global(void)
{
	struct link *link = LINK_CREATE();

	link->from.attr.ah_attr.is_global = link->to.attr.ah_attr.is_global = true;
	transfer_each_opcode(link_connect(link));
}

static const struct test tests[] = {
	TEST(a_datagram_reports_its_service_level, .variants = UD | BOTH_POSTS | BOTH_POLLS),
	TEST(a_datagram_reports_both_lids, .variants = UD | UD_SRQ | BOTH_POLLS | EVERY_ISA),
	TEST(a_global_datagram_delivers_its_grh, .variants = UD | UD_SRQ | BOTH_POSTS | BOTH_POLLS),
	TEST(a_connection_may_be_global, .variants = CONNECTED),
};
TOPIC(infiniband, .link_layer = IBV_LINK_LAYER_INFINIBAND)
