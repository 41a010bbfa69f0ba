/*
 * Objects that the running thread owns. When it ends they are destroyed, newest first, and each
 * destruction must succeed.
 */
#pragma once

#include "support/buffer.h"
#include "support/must.h"

typedef int (*destructor)(void *object);

/* Makes a creating call, which must succeed, and yields its object. */
#define OWN(call) ((__typeof__(call))own(MUST_GET(call), (destructor)DESTRUCTOR_OF(call), #call))

/* Zeroed memory for `count` of `type`. */
#define OWN_ARRAY(type, count) ((type *)OWN(calloc(count, sizeof(type))))

/* clang-format off */
#define DESTRUCTOR_OF(object) _Generic((object),			\
	void *: release_memory,						\
	struct buffer *: release_buffer,				\
	struct ibv_ah *: ibv_destroy_ah,				\
	struct ibv_comp_channel *: ibv_destroy_comp_channel,		\
	struct ibv_context *: ibv_close_device,				\
	struct ibv_counters *: ibv_destroy_counters,			\
	struct ibv_cq *: ibv_destroy_cq,				\
	struct ibv_cq_ex *: ibv_destroy_cq,				\
	struct ibv_dm *: ibv_free_dm,					\
	struct ibv_flow *: ibv_destroy_flow,				\
	struct ibv_mr *: ibv_dereg_mr,					\
	struct ibv_mw *: ibv_dealloc_mw,				\
	struct ibv_pd *: ibv_dealloc_pd,				\
	struct ibv_qp *: ibv_destroy_qp,				\
	struct ibv_rwq_ind_table *: ibv_destroy_rwq_ind_table,		\
	struct ibv_srq *: ibv_destroy_srq,				\
	struct ibv_td *: ibv_dealloc_td,				\
	struct ibv_wq *: ibv_destroy_wq,				\
	struct ibv_xrcd *: ibv_close_xrcd)
/* clang-format on */

void *own(void *object, destructor destroy, const char *origin);
/* Destroys an owned object ahead of the others. */
void release(void *object);
void release_all(void);

int release_memory(void *memory);
int release_buffer(struct buffer *buffer);
