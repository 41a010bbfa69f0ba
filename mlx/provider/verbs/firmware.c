#include "mlx/provider/verbs/firmware.h"

#include "mlx/provider/queue/qp.h"
#include "mlx/provider/verbs/context.h"

#define CURRENT_VALUES 1
#define CAPABILITY_REPLY_WORDS WORDS(0x8080)

#define PCI_FETCH_ADD FIELD(0x280, 16)
#define PCI_SWAP FIELD(0x290, 16)
#define PCI_COMPARE_SWAP FIELD(0x2a0, 16)

/* A QP's context has the same place in a transition and in the reply to a query. */
#define QP_REPLY_WORDS WORDS(0x880)
#define QP_TRANSITION_WORDS WORDS(0xe80)
#define QP_LAG_PORT 0xc4, 4
#define QP_DATA_IN_ORDER FIELD(0x11a, 1)
#define QP_HAS_EXTENSION FIELD(0x40, 1)
#define QP_EXTENSION 0x880
/* A transition names the fields that it sets in two masks, 32 and 64 bits long. */
#define QP_OPTION(bit) (0x9f - (bit))
#define QP_LATER_OPTION(bit) (0x87f - (bit))

#define DCT_REPLY_WORDS WORDS(0x400)
#define DCT_DATA_IN_ORDER FIELD(0x9d, 1)

/* Whether the kernel or the firmware will never answer, as opposed to having failed to. */
static bool is_refusal(int error)
{
	return error == EPROTONOSUPPORT || error == EOPNOTSUPP || error == ENOTTY ||
	       error == EINVAL || error == EPERM || error == EREMOTEIO;
}

int firmware_read_page(struct ibv_context *context, enum capability_page page,
		       __be32 words[CAPABILITY_WORDS])
{
	__be32 command[HEADER_WORDS] = { 0 }, reply[CAPABILITY_REPLY_WORDS] = { 0 };
	int error;

	field_set(command, COMMAND_OPCODE, QUERY_HCA_CAP);
	field_set(command, COMMAND_MODIFIER, page << 1 | CURRENT_VALUES);
	error = devx_general(context, EXCHANGE(command, reply));
	for (size_t i = 0; i < CAPABILITY_WORDS; i++)
		words[i] = error ? 0 : reply[HEADER_WORDS + i];
	return is_refusal(error) ? 0 : error;
}

int firmware_learn_capabilities(struct ibv_context *context)
{
	struct general_page *page = &context_of(context)->capabilities;
	int error;

	pthread_mutex_lock(&page->mutex);
	error = page->known ? 0 : firmware_read_page(context, GENERAL_CAPABILITIES, page->words);
	page->known = !error;
	pthread_mutex_unlock(&page->mutex);
	return error;
}

uint32_t firmware_capability(struct ibv_context *context, struct field field)
{
	if (firmware_learn_capabilities(context))
		return 0;
	return field_get(context_of(context)->capabilities.words, field);
}

struct ibv_pci_atomic_caps firmware_pci_atomics(struct ibv_context *context)
{
	__be32 page[CAPABILITY_WORDS];

	firmware_read_page(context, ATOMIC_CAPABILITIES, page);
	return (struct ibv_pci_atomic_caps){
		.fetch_add = field_get(page, PCI_FETCH_ADD),
		.swap = field_get(page, PCI_SWAP),
		.compare_swap = field_get(page, PCI_COMPARE_SWAP),
	};
}

int firmware_change_qp(struct ibv_qp *qp, enum qp_change change, uint32_t value)
{
	static const struct {
		enum firmware_opcode opcode;
		unsigned int option;
		struct field field;
	} changes[] = {
		[CHANGE_COPY_ENGINE] = { INIT2INIT_QP,
					 QP_LATER_OPTION(3),
					 { QP_EXTENSION + 0x2, 1 } },
		[CHANGE_LAG_PORT] = { RTS2RTS_QP, QP_OPTION(15), { QP_LAG_PORT } },
		[CHANGE_UDP_PORT] = { RTS2RTS_QP, QP_LATER_OPTION(2), { 0x290, 16 } },
		[CHANGE_STREAM_TO_RESET] = { RTS2RTS_QP,
					     QP_LATER_OPTION(0),
					     { QP_EXTENSION + 0x10, 16 } },
	};
	__be32 command[QP_TRANSITION_WORDS] = { 0 }, reply[HEADER_WORDS] = { 0 };

	field_set(command, COMMAND_OPCODE, changes[change].opcode);
	field_set(command, SUBJECT, qp->qp_num);
	field_set(command, QP_HAS_EXTENSION, changes[change].field.position >= QP_EXTENSION);
	field_set(command, FIELD(changes[change].option, 1), true);
	field_set(command, changes[change].field, value);
	return devx_reason(devx_modify(qp->context, qp->handle, EXCHANGE(command, reply)), reply);
}

static int query_qp_field(struct ibv_qp *qp, struct field field, uint32_t *value)
{
	__be32 command[HEADER_WORDS] = { 0 }, reply[QP_REPLY_WORDS] = { 0 };
	struct exchange exchange = EXCHANGE(command, reply);
	bool target = qp_of(qp)->is_dc_target;
	int error;

	field_set(command, COMMAND_OPCODE, target ? QUERY_DCT : QUERY_QP);
	field_set(command, SUBJECT, qp->qp_num);
	if (target)
		exchange.reply_size = DCT_REPLY_WORDS * sizeof(*reply);
	error = devx_query(qp->context, qp->handle, exchange);
	*value = field_get(reply, field);
	return devx_reason(error, reply);
}

int firmware_qp_lag_port(struct ibv_qp *qp, uint32_t *port)
{
	return query_qp_field(qp, (struct field){ QP_LAG_PORT }, port);
}

bool firmware_data_in_order(struct ibv_qp *qp)
{
	struct field field = qp_of(qp)->is_dc_target ? DCT_DATA_IN_ORDER : QP_DATA_IN_ORDER;
	uint32_t in_order;

	return firmware_capability(qp->context, CAN_TELL_DATA_ORDER) &&
	       !query_qp_field(qp, field, &in_order) && in_order;
}
