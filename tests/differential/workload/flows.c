/* Flow rules with every kind of specification, their counters, and ESP actions. */
#include "objects.h"
#include "random.h"
#include "scenarios.h"
#include "transcript.h"

#include <glib.h>
#include <stddef.h>

enum {
	MOST_COUNTERS = 4,
	LOWEST_PRIORITY = 7,
	FLOW_TAG_MASK = 0xffffff,
	AES_KEY_BYTES = 16,
	ICV_BYTES = 16,
	REPLAY_WINDOW = 32,
};

/* clang-format off */
#define FILTER(type, layout) \
	{ type, sizeof(struct layout), offsetof(struct layout, val), \
	  2 * sizeof(((struct layout *)NULL)->val) }
/* clang-format on */

static const struct filter {
	enum ibv_flow_spec_type type;
	size_t size;
	size_t fields_offset, fields_size; /* the value and then the mask */
} filters[] = {
	FILTER(IBV_FLOW_SPEC_ETH, ibv_flow_spec_eth),
	FILTER(IBV_FLOW_SPEC_IPV4, ibv_flow_spec_ipv4),
	FILTER(IBV_FLOW_SPEC_IPV4_EXT, ibv_flow_spec_ipv4_ext),
	FILTER(IBV_FLOW_SPEC_IPV6, ibv_flow_spec_ipv6),
	FILTER(IBV_FLOW_SPEC_ESP, ibv_flow_spec_esp),
	FILTER(IBV_FLOW_SPEC_TCP, ibv_flow_spec_tcp_udp),
	FILTER(IBV_FLOW_SPEC_UDP, ibv_flow_spec_tcp_udp),
	FILTER(IBV_FLOW_SPEC_VXLAN_TUNNEL, ibv_flow_spec_tunnel),
	FILTER(IBV_FLOW_SPEC_GRE, ibv_flow_spec_gre),
	FILTER(IBV_FLOW_SPEC_MPLS, ibv_flow_spec_mpls),
};

/* A rule is a struct ibv_flow_attr with its specifications packed behind it. */
static GByteArray *rule_new(enum ibv_flow_attr_type type)
{
	struct ibv_flow_attr attr = {
		.type = type,
		.priority = random_between(0, LOWEST_PRIORITY),
		.port = 1,
		.flags = one_in(8) ? IBV_FLOW_ATTR_FLAGS_DONT_TRAP : 0,
	};

	return g_byte_array_append(g_byte_array_new(), (uint8_t *)&attr, sizeof(attr));
}

static struct ibv_flow_attr *rule_attr(GByteArray *rule)
{
	return (void *)rule->data;
}

static void rule_add(GByteArray *rule, struct ibv_flow_spec *spec, enum ibv_flow_spec_type type,
		     size_t size)
{
	spec->hdr.type = type;
	spec->hdr.size = size;
	g_byte_array_append(rule, (uint8_t *)spec, size);
	rule_attr(rule)->num_of_specs++;
}

/* Returns NULL if the rule is refused, as many with random fields are. */
static struct ibv_flow *rule_apply(GByteArray *rule, struct ibv_qp *qp)
{
	struct ibv_flow *flow;

	rule_attr(rule)->size = rule->len;
	flow = NOTE_OBJECT(ibv_create_flow(qp, rule_attr(rule)));
	g_byte_array_unref(rule);
	return flow;
}

static void rule_try(GByteArray *rule, struct ibv_qp *qp)
{
	struct ibv_flow *flow = rule_apply(rule, qp);

	if (flow)
		MUST(ibv_destroy_flow(flow));
}

static void add_filter(GByteArray *rule, const struct filter *filter, bool is_inner)
{
	struct ibv_flow_spec spec;
	uint8_t *fields = (uint8_t *)&spec + filter->fields_offset;

	memset(&spec, 0, sizeof(spec));
	do
		fields[random_below(filter->fields_size)] = random_u32();
	while (!one_in(filter->fields_size));
	rule_add(rule, &spec, filter->type | (is_inner ? IBV_FLOW_SPEC_INNER : 0), filter->size);
}

static void match_and_act(struct ibv_qp *qp, const struct filter *filter)
{
	struct ibv_flow_spec action = { .flow_tag.tag_id = random_subset(FLOW_TAG_MASK) };
	GByteArray *rule = rule_new(IBV_FLOW_ATTR_NORMAL);

	add_filter(rule, filter, false);
	if (one_in(4))
		add_filter(rule, &RANDOM_ELEMENT(filters), true);
	if (one_in(3))
		rule_add(rule, &action, IBV_FLOW_SPEC_ACTION_TAG, sizeof(action.flow_tag));
	else if (one_in(3))
		rule_add(rule, &action, IBV_FLOW_SPEC_ACTION_DROP, sizeof(action.drop));
	rule_try(rule, qp);
}

static int attach_counter(struct ibv_counters *counters)
{
	struct ibv_counter_attach_attr attr = {
		.counter_desc = random_between(IBV_COUNTER_PACKETS, IBV_COUNTER_BYTES),
		.index = random_below(MOST_COUNTERS),
	};

	return ibv_attach_counters_point_flow(counters, &attr, NULL);
}

static void count_packets(struct ibv_qp *qp)
{
	struct ibv_counters *counters =
		MUST_GET(ibv_create_counters(qp->context, &(struct ibv_counters_init_attr){ 0 }));
	struct ibv_flow_spec action = { .flow_count.counters = counters };
	GByteArray *rule = rule_new(IBV_FLOW_ATTR_NORMAL);
	uint64_t values[MOST_COUNTERS] = { 0 };
	struct ibv_flow *flow;

	MUST(attach_counter(counters));
	if (one_in(2))
		MUST(attach_counter(counters));
	add_filter(rule, filters, false);
	rule_add(rule, &action, IBV_FLOW_SPEC_ACTION_COUNT, sizeof(action.flow_count));
	flow = rule_apply(rule, qp);

	NOTE_STATUS(attach_counter(counters));
	NOTE_STATUS(ibv_read_counters(counters, values, MOST_COUNTERS,
				      random_subset(IBV_READ_COUNTERS_ATTR_PREFER_CACHED)));
	NOTE_BYTES(values);
	if (flow)
		MUST(ibv_destroy_flow(flow));
	MUST(ibv_destroy_counters(counters));
}

/* Current kernels have dropped ESP actions and refuse; the command is what matters. */
static void create_esp_action(struct ibv_context *context)
{
	struct ibv_flow_action_esp esp = { .spi = random_u32(), .seq = random_u32() };
	struct ibv_flow_action_esp_replay_bmp replay = { .size = REPLAY_WINDOW };
	struct ibv_flow_action_esp_keymat_aes_gcm key = {
		.iv = random_u64(),
		.salt = random_u32(),
		.icv_len = ICV_BYTES,
		.key_len = AES_KEY_BYTES,
	};
	struct ibv_flow_action_esp_attr attr = {
		.esp_attr = &esp,
		.keymat_len = sizeof(key),
		.keymat_ptr = &key,
		.replay_proto = IBV_FLOW_ACTION_ESP_REPLAY_BMP,
		.replay_len = sizeof(replay),
		.replay_ptr = one_in(2) ? &replay : NULL,
		.comp_mask = random_subset(IBV_FLOW_ACTION_ESP_MASK_ESN),
		.esn = random_u32(),
	};
	struct ibv_flow_action *action;

	random_fill(key.aes_key, AES_KEY_BYTES);
	action = NOTE_OBJECT(ibv_create_flow_action_esp(context, &attr));
	if (!action)
		return;
	NOTE_STATUS(ibv_modify_flow_action_esp(action, &attr));
	MUST(ibv_destroy_flow_action(action));
}

void exercise_flows(struct host hosts[HOSTS])
{
	struct ibv_cq *cq = create_small_cq(hosts);
	struct ibv_qp *qp = create_small_qp(hosts->adapter.pd, cq, IBV_QPT_RAW_PACKET);

	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < ARRAY_LENGTH(filters); i++)
			match_and_act(qp, &filters[i]);
		rule_try(rule_new(random_between(IBV_FLOW_ATTR_ALL_DEFAULT, IBV_FLOW_ATTR_SNIFFER)),
			 qp);
		count_packets(qp);
		create_esp_action(qp->context);
	}
	MUST(ibv_destroy_qp(qp));
	MUST(ibv_destroy_cq(cq));
}
