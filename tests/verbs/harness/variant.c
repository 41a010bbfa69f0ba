/* Enumerates, names and applies the variants of a test. */
#include "harness/variant.h"

#include "support/must.h"

static const unsigned int axes[] = {
	EVERY_TRANSPORT | RAW_PACKET,
	BOTH_POSTS,
	BOTH_POLLS,
	BOTH_CQE_SIZES,
	BOTH_DOORBELLS,
	EVERY_ISA,
	EVERY_QUEUE,
	BOTH_AGES,
};

static const struct choice {
	unsigned int bit;
	const char *name;
	const char *variable;
	const char *value;
} choices[] = {
	{ .bit = RC, "rc" },
	{ .bit = UC, "uc" },
	{ .bit = UD, "ud" },
	{ .bit = XRC, "xrc" },
	{ .bit = RC_SRQ, "rc_srq" },
	{ .bit = UD_SRQ, "ud_srq" },
	{ .bit = RAW_PACKET, "raw" },
	{ .bit = VIA_POST_SEND, "post_send" },
	{ .bit = VIA_WR, "wr" },
	{ .bit = VIA_POLL_CQ, "poll_cq" },
	{ .bit = VIA_CQ_EX, "cq_ex" },
	{ .bit = CQE_64, "cqe64", "MLX5_CQE_SIZE", "64" },
	{ .bit = CQE_128, "cqe128", "MLX5_CQE_SIZE", "128" },
	{ .bit = BLUEFLAME, "blueflame", "MLX5_SHUT_UP_BF", "0" },
	{ .bit = PLAIN_DOORBELL, "doorbell", "MLX5_SHUT_UP_BF", "1" },
	{ .bit = ISA_AVX2, "avx2", "MLXV_ISA", "avx2" },
	{ .bit = ISA_BASELINE, "baseline", "MLXV_ISA", "baseline" },
	{ .bit = SEND_QUEUE, "sq" },
	{ .bit = RECEIVE_QUEUE, "rq" },
	{ .bit = COMPLETION_QUEUE, "cq" },
	{ .bit = NEW_QUEUES, "new" },
	{ .bit = WORN_QUEUES, "worn" },
};

static unsigned int current;

static unsigned int nth_bit(unsigned int bits, int n)
{
	while (n--)
		bits &= bits - 1;
	return bits & -bits;
}

/* Each axis is a digit of `index`. Thinned, all digits advance together. */
static unsigned int nth_variant(unsigned int wanted, int index, bool thinned)
{
	unsigned int variant = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(axes); i++) {
		int values = __builtin_popcount(wanted & axes[i]);

		if (!values)
			continue;
		variant |= nth_bit(wanted & axes[i], index % values);
		if (!thinned)
			index /= values;
	}
	return variant;
}

GArray *variants_expand(unsigned int wanted, bool thinned)
{
	GArray *variants = g_array_new(false, false, sizeof(unsigned int));
	int count = 1;

	for (size_t i = 0; i < ARRAY_LENGTH(axes); i++) {
		int values = MAX(1, __builtin_popcount(wanted & axes[i]));

		count = thinned ? MAX(count, values) : count * values;
	}
	for (int index = 0; index < count; index++) {
		unsigned int variant = nth_variant(wanted, index, thinned);

		g_array_append_val(variants, variant);
	}
	return variants;
}

const char *variant_name(unsigned int bit)
{
	const struct choice *choice = choices;

	while (choice->bit != bit)
		choice++;
	return choice->name;
}

void variant_append_name(GString *name, unsigned int variant)
{
	for (size_t i = 0; i < ARRAY_LENGTH(choices); i++)
		if (variant & choices[i].bit)
			g_string_append_printf(name, "/%s", choices[i].name);
}

void variant_enter(unsigned int variant)
{
	current = variant;
	for (size_t i = 0; i < ARRAY_LENGTH(choices); i++)
		if ((variant & choices[i].bit) && choices[i].variable)
			MUST(setenv(choices[i].variable, choices[i].value, true));
}

bool variant_has(unsigned int any_of)
{
	return current & any_of;
}

enum ibv_qp_type variant_qp_type(void)
{
	if (variant_has(RAW_PACKET))
		return IBV_QPT_RAW_PACKET;
	if (variant_has(UC))
		return IBV_QPT_UC;
	if (variant_has(UD | UD_SRQ))
		return IBV_QPT_UD;
	return variant_has(XRC) ? IBV_QPT_XRC_SEND : IBV_QPT_RC;
}

enum post_api variant_post_api(void)
{
	return variant_has(VIA_WR) ? POST_WR : POST_SEND;
}

enum poll_api variant_poll_api(void)
{
	return variant_has(VIA_CQ_EX) ? POLL_EXTENDED : POLL_CQ;
}
