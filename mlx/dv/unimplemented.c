/*
 * The direct verbs that we do not implement. A program that links libmlx5 will not start unless
 * each one exists, so each is here, and fails with EOPNOTSUPP in the way that its prototype allows.
 * None looks at its arguments, so none needs to declare them.
 */
#include "mlx/dv/unimplemented.h"

#include <sys/types.h>

#include "mlx/base/explain.h"

#define DEFINE(type, name, result)                                   \
	__attribute__((visibility("default"))) type name(void);      \
	type name(void)                                              \
	{                                                            \
		errno = unsupported("%s is not implemented", #name); \
		return result;                                       \
	}
#define DEFINE_NULL(name) DEFINE(void *, name, NULL)
#define DEFINE_NEGATIVE(name) DEFINE(ssize_t, name, -EOPNOTSUPP)
#define DEFINE_ERRNO(name) DEFINE(int, name, EOPNOTSUPP)

FAIL_WITH_NULL(DEFINE_NULL)
FAIL_WITH_NEGATIVE(DEFINE_NEGATIVE)
FAIL_WITH_ERRNO(DEFINE_ERRNO)

/* This one has had two versions, and the linker's script can give a function only one. */
DEFINE_ERRNO(first_init_obj)
__asm__(".symver first_init_obj, mlx5dv_init_obj@MLX5_1.0");
