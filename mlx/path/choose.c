/* Picks among the copies of the data path. Unlike its neighbours, this is compiled once, for any
 * processor. */
#include <stdlib.h>

#include "mlx/base/explain.h"
#include "mlx/path/path.h"

extern const struct data_path data_path_baseline, data_path_avx2, data_path_avx512;

#if defined(__x86_64__) && !defined(__CHECKER__)

/* Every processor with AVX2 and BMI2 has MOVBE too. */
static bool has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* VBMI2 marks the processors that do not slow down for 512-bit moves. */
static bool has_avx512(void)
{
	return has_avx2() && __builtin_cpu_supports("avx512bw") &&
	       __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
	       __builtin_cpu_supports("avx512vbmi2");
}

#endif

const struct data_path *best_data_path(void)
{
	const struct {
		const struct data_path *path;
		bool runs_here;
	} sets[] = {
		{ &data_path_baseline, true },
#if defined(__x86_64__) && !defined(__CHECKER__)
		{ &data_path_avx2, has_avx2() },
		{ &data_path_avx512, has_avx512() },
#endif
	};
	const char *cap = secure_getenv("MLXV_ISA");
	const struct data_path *best = NULL;

	for (size_t i = 0; i < COUNT(sets); i++) {
		if (sets[i].runs_here)
			best = sets[i].path;
		if (cap && !strcasecmp(cap, sets[i].path->name))
			return best;
	}
	if (cap && *cap)
		explain(LOG_ERRORS,
			"MLXV_ISA is \"%s\", which is no instruction set of this build; using %s",
			cap, best->name);
	return best;
}

const struct sender *sender_for(const struct data_path *path, const struct sq *sq)
{
	switch (sq->transport) {
	case CONNECTED:
		return path->connected;
	case XRC:
		return path->xrc;
	case ETHERNET:
		return sq->frame_header_size ? path->ethernet_l2 : path->ethernet;
	case DYNAMIC:
		return path->dynamic;
	default: /* an underlay has no plain opcodes, so this passes it on to the careful path */
		return path->datagram;
	}
}
