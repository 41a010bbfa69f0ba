/* One RDMA_VERBS_IOCTL in progress, as its handler sees it. */
#ifndef SIM_UVERBS_CALL_H
#define SIM_UVERBS_CALL_H

#include <errno.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "protocol/protocol.h"
#include "uverbs/file.h"
#include "uverbs/method.h"

#define MAX_COMMAND_BYTES 4096

struct argument {
	struct ib_uverbs_attr *given; /* NULL if the caller left it out */
	void *bytes;		      /* of an input, followed by zeros */
	void *referent;		      /* the object or channel that it names */
};

struct call {
	struct file *file;
	struct device *device;
	struct adapter *adapter;
	struct process *caller;
	uint64_t address;
	struct ib_uverbs_ioctl_hdr *header;
	const struct method *method;
	const struct write_command *write;
	struct argument arguments[MAX_ATTRIBUTES]; /* in the order of the method's attributes */

	struct object *created; /* destroyed again if the call fails */
	GBytes *counter_points; /* read through a pointer inside an attribute; kept for the trace */
	bool output_failed;
	struct reply *reply;
	int reply_fd;
};

/* Returns an errno value. `fd` gets a descriptor for the client, or -1. */
int call_ioctl(struct file *file, struct process *caller, uint64_t address, struct reply *reply,
	       int *fd);
/* Returns NULL for a command that is not known. */
const char *call_name(const struct call *call);
void call_trace(const struct call *call, int error);
/* Reads an attribute as an input, whatever it is. Returns NULL if its bytes are not there. */
void *call_read_input(const struct call *call, const struct ib_uverbs_attr *given);

/* An input that is absent reads as zeros, and so does whatever lies beyond a short one. */
bool call_has(const struct call *call, uint16_t id);
size_t call_length(const struct call *call, uint16_t id);
const void *call_input(const struct call *call, uint16_t id);
uint64_t call_number(const struct call *call, uint16_t id);
/* Whether the input is all zeros from `offset` on. */
bool call_is_clear_from(const struct call *call, uint16_t id, size_t offset);
/* Returns the object or channel, or NULL. */
void *call_referent(const struct call *call, uint16_t id);
/* Cuts the output to the caller's buffer, or pads it with zeros. */
void call_output(struct call *call, uint16_t id, const void *bytes, size_t length);
void call_output_number(struct call *call, uint16_t id, uint64_t value);

/* Creates the call's new object, with a handle. */
void *call_create(struct call *call, const struct object_type *type);
/* Sends the new object's events to the channel that the attribute names, or the default one. */
void call_subscribe(struct call *call, uint16_t channel_id, uint64_t element);
/* Creates a channel, whose number the client stores at that address of its own. */
struct channel *call_create_channel(struct call *call, enum channel_kind kind, uint64_t address,
				    size_t width);
/* The client's address of an attribute's data word, and of an output's buffer. */
uint64_t call_word_address(const struct call *call, uint16_t id);
uint64_t call_output_address(const struct call *call, uint16_t id);
/* Handles a method whose first attribute is the object, and whose second takes its event count. */
int call_destroy(struct call *call);

#define call_request(call) call_input(call, UVERBS_ATTR_CORE_IN)
#define call_driver_request(call) call_input(call, UVERBS_ATTR_UHW_IN)
#define call_respond(call, response) \
	call_output(call, UVERBS_ATTR_CORE_OUT, response, sizeof(*(response)))
#define call_driver_respond(call, response) \
	call_output(call, UVERBS_ATTR_UHW_OUT, response, sizeof(*(response)))
#define call_response_length(call, id, response) MIN(call_length(call, id), sizeof(response))

#endif
