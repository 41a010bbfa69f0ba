/* The libFuzzer target. The build defines EMPHASIS, and so makes one for each kind of stream. */
#include "stream.h"
#include "wraps.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const char *const instruction_sets[] = { "baseline", "avx2" };
	struct choices choices = { bytes, size };

	/* Outside a cmocka test, this is what makes a failed check speak. */
	MUST(setenv("CMOCKA_TEST_ABORT", "1", true));
	MUST(setenv("MLXV_ISA", CHOOSE_FROM(&choices, instruction_sets), true));
	run_stream(&choices, EMPHASIS, CHOOSE_FROM(&choices, wraps));
	return 0;
}
