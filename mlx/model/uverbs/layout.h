/* The fields of the structs that commands carry, for the trace. */
#ifndef SIM_UVERBS_LAYOUT_H
#define SIM_UVERBS_LAYOUT_H

#include <stddef.h>

enum notation {
	DECIMAL,
	HEX,
	BYTES,
};

struct field {
	const char *name;
	size_t offset, size;
	enum notation notation;
};

struct layout {
	const struct field *fields;
	size_t count;
};

/* Within the list, FIELD() names members of the struct that LAYOUT_OF stands for. */
#define FIELD(member, notation)                                                                  \
	{                                                                                        \
#member, offsetof(LAYOUT_OF, member), sizeof(((LAYOUT_OF *)0)->member), notation \
	}
#define LAYOUT(name, ...)                                            \
	static const struct field name##_fields[] = { __VA_ARGS__ }; \
	const struct layout name = { name##_fields, sizeof(name##_fields) / sizeof(struct field) }

extern const struct layout context_driver_layout, reg_mr_layout, rereg_mr_layout, alloc_mw_layout,
	open_xrcd_layout, cq_driver_layout, resize_cq_layout, resize_cq_driver_layout,
	modify_cq_layout, qp_cap_layout, qp_driver_layout, open_qp_layout, query_qp_layout,
	modify_qp_layout, modify_qp_driver_layout, srq_driver_layout, modify_srq_layout,
	query_srq_layout, create_ah_layout, multicast_layout, wq_driver_layout, modify_wq_layout,
	create_flow_layout;

#endif
