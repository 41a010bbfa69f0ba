/* Matches a frame against an adapter's rules, in order, and puts it into the chosen queues. */
#include "engine/steering.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <string.h>

#include "engine/receive_queue.h"

enum header_type {
	HEADER_VLAN_STRIPPED = 1 << 0,
	HEADER_NETWORK_SHIFT = 2,
	HEADER_TCP = 1 << 4,
	HEADER_UDP = 2 << 4,
};

/* Orders by kind and priority, and keeps equals in the order of their creation. */
static int compare_flows(const void *old, const void *new, void *unused G_GNUC_UNUSED)
{
	const struct flow *a = old, *b = new;

	return a->kind < b->kind || (a->kind == b->kind && a->priority <= b->priority) ? -1 : 1;
}

void steering_add(struct adapter *adapter, struct flow *flow)
{
	g_queue_insert_sorted(&adapter->flows, flow, compare_flows, NULL);
}

void steering_remove(struct adapter *adapter, struct flow *flow)
{
	g_queue_remove(&adapter->flows, flow);
}

/* Counts the frame if it matches. */
static bool hits(const struct flow *flow, const struct frame *frame)
{
	const uint8_t *fields = (const uint8_t *)&frame->fields;
	const uint8_t *value = (const uint8_t *)&flow->value, *mask = (const uint8_t *)&flow->mask;

	for (size_t i = 0; i < sizeof(frame->fields); i++)
		if ((fields[i] ^ value[i]) & mask[i])
			return false;
	if (flow->counter) {
		flow->counter->packets++;
		flow->counter->bytes += frame->length + ETH_FCS_LEN;
	}
	return true;
}

const struct flow *steering_send(struct adapter *adapter, const struct frame *frame)
{
	for (const GList *link = adapter->flows.head; link; link = link->next) {
		const struct flow *flow = link->data;

		if (flow->egress && hits(flow, frame))
			return flow;
	}
	return NULL;
}

static uint32_t toeplitz(const uint8_t *key, const GByteArray *input)
{
	uint32_t hash = 0, window = 0;

	for (size_t i = 0; i < sizeof(window); i++)
		window = window << 8 | key[i];
	for (size_t bit = 0; bit < (size_t)input->len * 8; bit++) {
		unsigned int shift = 7 - bit % 8;

		if (input->data[bit / 8] >> shift & 1)
			hash ^= window;
		window = window << 1 | (key[sizeof(window) + bit / 8] >> shift & 1);
	}
	return hash;
}

static uint32_t rss_hash(const struct rss *rss, const struct frame *frame)
{
	const struct frame_fields *fields = &frame->fields;
	bool ipv4 = fields->ip_version == IPVERSION, tcp = fields->protocol == IPPROTO_TCP;
	g_autoptr(GByteArray) input = g_byte_array_new();

	if (frame->network && (rss->fields & (ipv4 ? IBV_RX_HASH_SRC_IPV4 : IBV_RX_HASH_SRC_IPV6)))
		g_byte_array_append(input, fields->source_ip, frame_address_bytes(frame));
	if (frame->network && (rss->fields & (ipv4 ? IBV_RX_HASH_DST_IPV4 : IBV_RX_HASH_DST_IPV6)))
		g_byte_array_append(input, fields->destination_ip, frame_address_bytes(frame));
	if (frame->transport &&
	    (rss->fields & (tcp ? IBV_RX_HASH_SRC_PORT_TCP : IBV_RX_HASH_SRC_PORT_UDP)))
		g_byte_array_append(input, fields->source_port, sizeof(fields->source_port));
	if (frame->transport &&
	    (rss->fields & (tcp ? IBV_RX_HASH_DST_PORT_TCP : IBV_RX_HASH_DST_PORT_UDP)))
		g_byte_array_append(input, fields->destination_port,
				    sizeof(fields->destination_port));
	return toeplitz(rss->key, input);
}

static struct frame_report inspect(const struct frame *frame)
{
	struct frame_report report = {
		.checks_passed = MLX5_CQE_L2_OK |
				 (frame_network_checksum_holds(frame) ? MLX5_CQE_L3_OK : 0) |
				 (frame_transport_checksum_holds(frame) ? MLX5_CQE_L4_OK : 0),
	};

	if (frame->network)
		report.header_types |=
			(frame->fields.ip_version == IPVERSION ? MLX5_CQE_L3_HDR_TYPE_IPV4
							       : MLX5_CQE_L3_HDR_TYPE_IPV6)
			<< HEADER_NETWORK_SHIFT;
	if (frame->transport)
		report.header_types |=
			frame->fields.protocol == IPPROTO_TCP ? HEADER_TCP : HEADER_UDP;
	return report;
}

static void deliver(struct qp *qp, const struct frame *frame, struct frame_report *report)
{
	struct completion completion = { .opcode = MLX5_CQE_RESP_SEND, .frame = report };
	size_t addresses = offsetof(struct ether_header, ether_type), rest = addresses;
	struct receive receive;
	SCOPED_SPAN(source);
	SCOPED_SPAN(target);

	if (!qp_can_receive(qp) || !receive_take(&receive, qp, qp->context.srq))
		return;
	if (qp->context.strip_vlan && frame->fields.tagged) {
		report->header_types |= HEADER_VLAN_STRIPPED;
		report->vlan = frame->fields.vlan[0] << 8 | frame->fields.vlan[1];
		rest += VLAN_TAG_BYTES;
	}
	span_add_bytes(&source, frame->bytes, addresses);
	span_add_bytes(&source, frame->bytes + rest, frame->length - rest);
	completion.byte_count = source.length;
	completion.syndrome = receive_resolve(&receive, source.length, &target);
	if (!completion.syndrome && span_copy(&target, 0, &source, 0, source.length) != COPY_DONE)
		completion.syndrome = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	receive_complete(&receive, &completion);
}

static void follow(const struct flow *flow, const struct frame *frame)
{
	struct frame_report report = inspect(frame);
	struct qp *qp = flow->qp;

	report.flow_tag = flow->tag;
	if (flow->rss) {
		report.rss_hash = rss_hash(flow->rss, frame);
		qp = flow->rss->queues[report.rss_hash % flow->rss->queue_count];
	}
	deliver(qp, frame, &report);
}

/* Rules that are the same but for their destination share one entry, and all get the frame. */
static bool share_entry(const struct flow *a, const struct flow *b)
{
	return a->kind == b->kind && a->priority == b->priority &&
	       !memcmp(&a->mask, &b->mask, sizeof(a->mask));
}

static bool hears(const struct flow *flow, const struct frame *frame, const struct qp *sender)
{
	if (flow->transport_domain != sender->context.transport_domain)
		return true;
	return frame->fields.dmac[0] & GROUP_ADDRESS_BIT ? flow->hears_own_multicast
							 : flow->hears_own_unicast;
}

void steering_receive(struct adapter *adapter, const struct frame *frame, const struct qp *sender)
{
	const struct flow *taker = NULL;

	for (const GList *link = adapter->flows.head; link; link = link->next) {
		const struct flow *flow = link->data;

		if (flow->egress || (taker && !share_entry(taker, flow)) || !hits(flow, frame))
			continue;
		if (!flow->drops && hears(flow, frame, sender))
			follow(flow, frame);
		if (flow->kind != FLOW_SNIFFER && !flow->passes_on)
			taker = flow;
	}
}
