/* The proxy's protocol. It is QEMU's private one, in the host's own sizes and byte order. */
#include "vm/proxy.h"

#include <err.h>

#include "engine/exit_status.h"
#include "vm/guest/message.h"

enum proxy_type {
	PROXY_MEMORY_MAP,
	PROXY_REPLY,
	PROXY_CONFIG_WRITE,
	PROXY_CONFIG_READ,
	PROXY_BAR_WRITE,
	PROXY_BAR_READ,
	PROXY_INTERRUPT_FDS,
	PROXY_RESET,
};

struct proxy_header {
	int type;
	size_t body_bytes;
};

union proxy_body {
	struct {
		uint32_t address, value;
		unsigned int size;
	} config;
	struct {
		uint64_t address, value;
		unsigned int size;
	} bar;
	uint64_t memory_map[3][8];
};

static void reply(int socket, uint64_t value)
{
	const struct {
		struct proxy_header header;
		uint64_t value;
	} message = { { PROXY_REPLY, sizeof(value) }, value };

	write_all(socket, &message, sizeof(message));
}

static void dispatch(int socket, struct function *function, enum proxy_type type,
		     const union proxy_body *body)
{
	const struct access config = { body->config.address, body->config.size,
				       body->config.value };
	const struct access bar = { body->bar.address, body->bar.size, body->bar.value };

	switch (type) {
	case PROXY_CONFIG_READ:
		reply(socket, function_read_config(function, &config));
		break;
	case PROXY_CONFIG_WRITE:
		function_write_config(function, &config);
		reply(socket, 0);
		break;
	case PROXY_BAR_READ:
		reply(socket, function_read_bar(function, &bar));
		break;
	case PROXY_BAR_WRITE:
		function_write_bar(function, &bar);
		reply(socket, 0);
		break;
	case PROXY_RESET: /* comes only at power-on, since a reboot ends QEMU */
		reply(socket, 0);
		break;
	case PROXY_MEMORY_MAP:	  /* the model made the RAM, so it knows */
	case PROXY_INTERRUPT_FDS: /* they work only under KVM */
		break;
	default:
		errx(EXIT_MODEL_FAILURE, "QEMU's PCI proxy sent a message of unknown type %d",
		     type);
	}
}

void proxy_serve(int socket, struct function *function)
{
	struct proxy_header header;
	union proxy_body body = { 0 };

	if (!read_all(socket, &header, sizeof(header)))
		return;
	if (header.body_bytes > sizeof(body))
		errx(EXIT_MODEL_FAILURE, "QEMU's PCI proxy sent a message of unknown size %zu",
		     header.body_bytes);
	if (read_all(socket, &body, header.body_bytes))
		dispatch(socket, function, header.type, &body);
}
