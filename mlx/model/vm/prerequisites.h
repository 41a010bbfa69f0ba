/* What a guest needs from the machine that mlxsim runs on. Each call exits if that is lacking. */
#ifndef SIM_VM_PREREQUISITES_H
#define SIM_VM_PREREQUISITES_H

#include <stdint.h>

void require_programs(void);

/* Returns QEMU's major version. */
unsigned int require_qemu(void);

/* Returns the folder with fetch-kernel and guest/, which lies beside mlxsim's own. */
char *require_helpers(void);

/* Returns the folder of the kernel of that series, which is downloaded unless it is cached. */
char *require_kernel(const char *helpers, const char *series);

/* The rate of the time stamp counter, which the guest shares. */
uint64_t require_tsc_khz(void);

#endif
