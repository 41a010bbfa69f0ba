/* Picks among the copies of the data path. Unlike its neighbours, this is compiled once, for any
 * processor. */
#include <stdlib.h>

#include "mlx/provider/base/explain.h"
#include "mlx/provider/path/path.h"

extern const struct data_path data_path_baseline, data_path_avx2;

static const struct data_path *best_for_processor(void)
{
#if defined(__x86_64__) && !defined(__CHECKER__)
	/* Every processor with AVX2 and BMI2 has MOVBE too. */
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return &data_path_avx2;
#endif
	return &data_path_baseline;
}

const struct data_path *best_data_path(void)
{
	const char *ceiling = secure_getenv("MLXV_ISA");
	const struct data_path *best = best_for_processor();

	if (ceiling && !strcasecmp(ceiling, "baseline"))
		return &data_path_baseline;
	if (ceiling && *ceiling && strcasecmp(ceiling, "avx2") != 0 &&
	    strcasecmp(ceiling, "avx512") != 0)
		explain(LOG_ERRORS, "MLXV_ISA is \"%s\", not baseline, avx2 or avx512; using %s",
			ceiling, best->name);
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
