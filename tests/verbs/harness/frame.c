/* Builds frames and flow rules. */
#include "harness/frame.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

enum {
	SOURCE_IP = 0xc0000201,
	DESTINATION_IP = 0xc0000202,
	TIME_TO_LIVE = 1
};

static const uint8_t source_mac[ETH_ALEN] = { 0x02, 'm', 'l', 'x', 'v', 1 };
static const uint8_t destination_mac[ETH_ALEN] = { 0x02, 'm', 'l', 'x', 'v', 2 };

static uint32_t add_words(uint32_t sum, const void *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof(uint16_t)) {
		uint16_t word = 0;

		memcpy(&word, (const uint8_t *)bytes + at, MIN(sizeof(word), length - at));
		sum += ntohs(word);
	}
	return sum;
}

static uint16_t checksum(uint32_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return htons(~sum);
}

static void append(struct frame *frame, const void *bytes, size_t length)
{
	assert_true(frame->length + length <= sizeof(frame->bytes));
	memcpy(frame->bytes + frame->length, bytes, length);
	frame->length += length;
}

static void append_ethernet(struct frame *frame, uint16_t vlan)
{
	const uint16_t tag[] = { htons(ETHERTYPE_VLAN), htons(vlan) }, type = htons(ETHERTYPE_IP);

	append(frame, destination_mac, ETH_ALEN);
	append(frame, source_mac, ETH_ALEN);
	append(frame, tag, vlan ? sizeof(tag) : 0);
	append(frame, &type, sizeof(type));
}

/* Returns the sum of the pseudo-header that the transport's checksum covers. */
static uint32_t append_ip(struct frame *frame, const struct frame_spec *spec,
			  size_t transport_length)
{
	struct iphdr ip = {
		.version = IPVERSION,
		.ihl = sizeof(ip) / sizeof(uint32_t),
		.tot_len = htons(sizeof(ip) + transport_length),
		.id = htons(spec->ip_id),
		.ttl = TIME_TO_LIVE,
		.protocol = spec->tcp ? IPPROTO_TCP : IPPROTO_UDP,
		.saddr = htonl(SOURCE_IP),
		.daddr = htonl(DESTINATION_IP),
	};

	ip.check = spec->zero_checksums ? 0 : checksum(add_words(0, &ip, sizeof(ip)));
	append(frame, &ip, sizeof(ip));
	return add_words(add_words(ip.protocol + transport_length, &ip.saddr, sizeof(ip.saddr)),
			 &ip.daddr, sizeof(ip.daddr));
}

static void append_tcp(struct frame *frame, const struct frame_spec *spec, uint32_t body_sum)
{
	struct tcphdr tcp = {
		.source = htons(spec->source_port),
		.dest = htons(spec->destination_port),
		.seq = htonl(spec->sequence),
		.doff = sizeof(tcp) / sizeof(uint32_t),
		.ack = 1,
	};
	uint32_t sum = body_sum + append_ip(frame, spec, sizeof(tcp) + spec->body_length);

	tcp.check = spec->zero_checksums ? 0 : checksum(add_words(sum, &tcp, sizeof(tcp)));
	append(frame, &tcp, sizeof(tcp));
}

static void append_udp(struct frame *frame, const struct frame_spec *spec, uint32_t body_sum)
{
	struct udphdr udp = {
		.source = htons(spec->source_port),
		.dest = htons(spec->destination_port),
		.len = htons(sizeof(udp) + spec->body_length),
	};
	uint32_t sum = body_sum + append_ip(frame, spec, sizeof(udp) + spec->body_length);

	udp.check = spec->zero_checksums ? 0 : checksum(add_words(sum, &udp, sizeof(udp)));
	append(frame, &udp, sizeof(udp));
}

struct frame *frame_new(struct frame_spec spec)
{
	static uint32_t last_seed;
	struct frame *frame = OWN_ARRAY(struct frame, 1);
	uint8_t pattern[LONGEST_FRAME];
	const void *body = spec.body ?: pattern;

	pattern_fill(pattern, spec.body_length, ++last_seed);
	append_ethernet(frame, spec.vlan);
	(spec.tcp ? append_tcp : append_udp)(frame, &spec, add_words(0, body, spec.body_length));
	append(frame, body, spec.body_length);
	return frame;
}

static void append_spec(GByteArray *rule, const struct ibv_flow_spec *spec)
{
	struct ibv_flow_attr *attr;

	g_byte_array_append(rule, (const uint8_t *)spec, spec->hdr.size);
	attr = (struct ibv_flow_attr *)rule->data;
	attr->num_of_specs++;
	attr->size = rule->len;
}

struct ibv_flow *try_steer(struct ibv_qp *qp, struct rule rule)
{
	const struct ibv_flow_attr attr = { .priority = rule.priority, .port = far.port };
	struct ibv_flow_spec mac = { .eth = { IBV_FLOW_SPEC_ETH, .size = sizeof(mac.eth) } };
	const struct ibv_flow_spec ip = { .ipv4 = { IBV_FLOW_SPEC_IPV4, sizeof(ip.ipv4),
						    .val.dst_ip = htonl(DESTINATION_IP),
						    .mask.dst_ip = UINT32_MAX } };
	const struct ibv_flow_spec udp = { .tcp_udp = { IBV_FLOW_SPEC_UDP, sizeof(udp.tcp_udp),
							.val.dst_port = htons(rule.udp_port),
							.mask.dst_port = UINT16_MAX } };
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	require(near.context->device != far.context->device,
		"a second adapter (--peer): a port does not hear its own frames");
	memcpy(mac.eth.val.dst_mac, destination_mac, ETH_ALEN);
	memset(mac.eth.mask.dst_mac, UINT8_MAX, ETH_ALEN);
	g_byte_array_append(bytes, (const uint8_t *)&attr, sizeof(attr));
	append_spec(bytes, &mac);
	if (rule.udp_port) {
		append_spec(bytes, &ip);
		append_spec(bytes, &udp);
	}
	if (rule.action)
		append_spec(bytes, rule.action);
	return ibv_create_flow(qp, (struct ibv_flow_attr *)bytes->data);
}
