/* Builds frames, and the flow rule that brings them to their receiver. */
#include "frames.h"

#include "random.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

enum {
	LOCALLY_ADMINISTERED = 0x02,
	WORD = 4,
};

/* The id is not in the last byte, where it would make the address of one of the model's ports. */
static void write_mac(uint8_t mac[ETH_ALEN], unsigned int id)
{
	memcpy(mac, (uint8_t[ETH_ALEN]){ LOCALLY_ADMINISTERED, id, UINT8_MAX }, ETH_ALEN);
}

/* The checksums are left wrong, so only a send that asks for the offload arrives as correct. */
uint32_t write_frame(uint8_t *frame, unsigned int receiver_id, uint32_t payload_length)
{
	uint32_t tcp_length = sizeof(struct tcphdr) + WORD * random_between(0, MAX_IPOPTLEN / WORD);
	uint32_t header_length = sizeof(struct ether_header) + sizeof(struct iphdr) + tcp_length;
	struct ether_header ethernet = { .ether_type = htons(ETHERTYPE_IP) };
	struct iphdr ip = {
		.version = IPVERSION,
		.ihl = sizeof(ip) / WORD,
		.tot_len = htons(sizeof(ip) + tcp_length + payload_length),
		.ttl = IPDEFTTL,
		.protocol = IPPROTO_TCP,
		.saddr = htonl(random_u32()),
		.daddr = htonl(random_u32()),
	};
	struct tcphdr tcp = { .th_seq = htonl(random_u32()), .th_off = tcp_length / WORD };

	write_mac(ethernet.ether_dhost, receiver_id);
	write_mac(ethernet.ether_shost, UINT8_MAX);
	random_fill(frame, header_length + payload_length);
	frame = mempcpy(frame, &ethernet, sizeof(ethernet));
	frame = mempcpy(frame, &ip, sizeof(ip));
	memcpy(frame, &tcp, sizeof(tcp));
	return header_length;
}

struct ibv_flow *steer_frames(struct ibv_qp *qp, unsigned int receiver_id)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth ethernet;
	} rule = {
		.attr = { .size = sizeof(rule), .num_of_specs = 1, .port = 1 },
		.ethernet = { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.ethernet) },
	};

	write_mac(rule.ethernet.val.dst_mac, receiver_id);
	memset(rule.ethernet.mask.dst_mac, UINT8_MAX, ETH_ALEN);
	return MUST_GET(ibv_create_flow(qp, &rule.attr));
}
