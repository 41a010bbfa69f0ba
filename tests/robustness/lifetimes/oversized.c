/*
 * Each size that a queue is created with, at values where arithmetic overflows. The verb must say
 * EINVAL before it sends the kernel a command or asks for memory to speak of. An Ethernet port
 * has every kind of queue but for tag matching.
 */
#include "check.h"
#include "sabotage.h"
#include "stories/props.h"

enum {
	SMALL_ALLOCATION = 4096,
};

/* With any size in bytes or entries, one of these products wraps to something small. */
static const uint32_t sizes[] = {
	1U << 24,  1U << 26, (1U << 26) + 1, 1U << 28,	      (1U << 28) + 1, 1U << 30,
	INT32_MAX, 1U << 31, (1U << 31) + 1, UINT32_MAX - 15, UINT32_MAX - 3, UINT32_MAX,
};

static struct adapter adapter;
static struct ibv_cq *cq;

/* `attempt` yields an errno value. It must work with the field as it is, and with no large size. */
#define assert_refuses_sizes(field, attempt)                                \
	do {                                                                \
		const __typeof__(field) usual = (field);                    \
                                                                            \
		assert_int_equal((attempt), 0);                             \
		for (size_t size = 0; size < ARRAY_LENGTH(sizes); size++) { \
			(field) = sizes[size];                              \
			sabotage = (struct sabotage){ .watching = true };   \
			check_refusal((attempt), #field, sizes[size]);      \
		}                                                           \
		(field) = usual;                                            \
	} while (0)

#define error_of(creation)                                \
	__extension__({                                   \
		__typeof__(creation) object = (creation); \
                                                          \
		object &&OWN(object) ? 0 : errno;         \
	})

static void check_refusal(int error, const char *field, uint32_t size)
{
	sabotage.watching = false;
	if (error != EINVAL || sabotage.commands || sabotage.largest_request > SMALL_ALLOCATION)
		fail_msg("%s of %#x gave \"%s\" after %u commands and a request for %zu bytes",
			 field, size, strerror(error), sabotage.commands, sabotage.largest_request);
}

static void of_a_cq(void **state)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = DEPTH };

	(void)state;
	assert_refuses_sizes(attr.cqe, error_of(ibv_create_cq_ex(adapter.context, &attr)));
	assert_refuses_sizes(attr.cqe,
			     error_of(ibv_create_cq(adapter.context, attr.cqe, NULL, NULL, 0)));
	assert_refuses_sizes(attr.cqe, ibv_resize_cq(cq, attr.cqe));
}

static int try_qp(struct ibv_qp_init_attr_ex attr)
{
	return error_of(ibv_create_qp_ex(adapter.context, &attr));
}

static void of_a_qp(void **state)
{
	static const enum ibv_qp_type types[] = {
		IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_RAW_PACKET, IBV_QPT_XRC_SEND,
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		struct ibv_qp_init_attr_ex attr = qp_attributes(adapter.pd, types[i], cq);

		assert_refuses_sizes(attr.cap.max_send_wr, try_qp(attr));
		assert_refuses_sizes(attr.cap.max_send_sge, try_qp(attr));
		assert_refuses_sizes(attr.cap.max_inline_data, try_qp(attr));
		if (types[i] == IBV_QPT_XRC_SEND)
			continue;
		assert_refuses_sizes(attr.cap.max_recv_wr, try_qp(attr));
		assert_refuses_sizes(attr.cap.max_recv_sge, try_qp(attr));
	}
}

static int try_srq(struct ibv_srq_init_attr_ex attr)
{
	return error_of(ibv_create_srq_ex(adapter.context, &attr));
}

static void of_an_srq(void **state)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };

	(void)state;
	assert_refuses_sizes(attr.attr.max_wr, error_of(ibv_create_srq(adapter.pd, &attr)));
	assert_refuses_sizes(attr.attr.max_sge, error_of(ibv_create_srq(adapter.pd, &attr)));
}

static void of_a_tag_list(void **state)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = DEPTH, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_CQ |
			     IBV_SRQ_INIT_ATTR_TM,
		.pd = adapter.pd,
		.srq_type = IBV_SRQT_TM,
		.cq = cq,
		.tm_cap = { .max_num_tags = DEPTH, .max_ops = DEPTH },
	};

	(void)state;
	assert_refuses_sizes(attr.tm_cap.max_num_tags, try_srq(attr));
	assert_refuses_sizes(attr.tm_cap.max_ops, try_srq(attr));
}

static void of_a_work_queue(void **state)
{
	struct ibv_wq_init_attr attr = {
		.max_wr = DEPTH, .max_sge = 1, .pd = adapter.pd, .cq = cq
	};
	struct ibv_rwq_ind_table_init_attr table = { .ind_tbl = (struct ibv_wq *[1]){ 0 } };

	(void)state;
	table.ind_tbl[0] = OWN(ibv_create_wq(adapter.context, &attr));
	assert_refuses_sizes(attr.max_wr, error_of(ibv_create_wq(adapter.context, &attr)));
	assert_refuses_sizes(attr.max_sge, error_of(ibv_create_wq(adapter.context, &attr)));
	assert_refuses_sizes(table.log_ind_tbl_size,
			     error_of(ibv_create_rwq_ind_table(adapter.context, &table)));
}

static void of_device_memory(void **state)
{
	struct ibv_alloc_dm_attr attr = { .length = BUFFER_SIZE };

	(void)state;
	assert_refuses_sizes(attr.length, error_of(ibv_alloc_dm(adapter.context, &attr)));
}

int main(void)
{
	const struct CMUnitTest on_infiniband[] = { cmocka_unit_test(of_a_tag_list) };
	const struct CMUnitTest on_ethernet[] = {
		cmocka_unit_test(of_a_cq),	    cmocka_unit_test(of_a_qp),
		cmocka_unit_test(of_an_srq),	    cmocka_unit_test(of_a_work_queue),
		cmocka_unit_test(of_device_memory),
	};
	int failures;

	open_adapter(&adapter);
	cq = OWN(cq_create(adapter.context, POLL_EXTENDED, DEPTH, NULL));
	failures = adapter_is_ethernet(&adapter)
			   ? cmocka_run_group_tests(on_ethernet, NULL, NULL)
			   : cmocka_run_group_tests(on_infiniband, NULL, NULL);
	release_all();
	adapter_close(&adapter);
	return failures;
}
