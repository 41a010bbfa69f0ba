/* A process that forks while it has queues. RDMAV_FORK_SAFE makes libibverbs call ibv_fork_init. */
#include "harness/transfer.h"

#include <endian.h>
#include <unistd.h>

/* While the child lives, each page that the parent writes would be copied away from the adapter. */
static void the_parent_goes_on_beside_a_child(void)
{
	struct link *link = LINK_OPEN();
	int until_closed[2];
	pid_t child;
	char byte;

	transfer_each_opcode(link);
	MUST(pipe(until_closed));
	child = fork_child();
	if (!child) {
		close(until_closed[1]);
		_exit(read(until_closed[0], &byte, 1));
	}
	transfer_each_opcode(link);
	transfer_each_opcode(LINK_OPEN());

	close(until_closed[0]);
	close(until_closed[1]);
	assert_int_equal(wait_for_child(child), 0);
	transfer_each_opcode(link);
}

static void the_child_opens_the_device_for_itself(void)
{
	struct link *link = LINK_OPEN();
	pid_t child;

	transfer(link, PLAIN_SEND);
	child = fork_child();
	if (!child) {
		struct adapter *again =
			own_adapter(OWN(ibv_open_device(near.context->device)), &near);

		transfer_each_opcode(LINK_OPEN(.from.adapter = again, .to.adapter = again));
		_exit(EXIT_SUCCESS);
	}
	assert_int_equal(wait_for_child(child), 0);
	transfer_each_opcode(link);
}

/* Searches the private, writable mappings that a child does not inherit. */
static bool shielded_memory_holds(uint64_t address)
{
	g_autoptr(GRegex) shielded =
		g_regex_new("^(\\w+)-(\\w+) rw-p.*\\n(?:[A-Z].*\\n)*?VmFlags:.* dc ",
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *mappings = NULL;
	const __be64 wanted = htobe64(address);

	assert_true(g_file_get_contents("/proc/self/smaps", &mappings, NULL, NULL));
	for (g_regex_match(shielded, mappings, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) fields = g_match_info_fetch_all(match);
		uintptr_t start = strtoull(fields[1], NULL, 16),
			  end = strtoull(fields[2], NULL, 16);

		if (memmem((const void *)start, end - start, &wanted, sizeof(wanted)))
			return true;
	}
	return false;
}

/* A ring is recognised by what it holds: an address in a WQE, or a payload in a CQE. */
static void every_ring_is_shielded(void)
{
	const uint64_t marker = 0x0123456789abcdef;
	const __be64 payload = htobe64(marker);
	struct link *link = LINK_OPEN();
	struct message *message =
		message_new(link, SHAPE(SEND, sizeof(payload), .payload = &payload));

	assert_false(shielded_memory_holds(message->local.sges[0].addr));
	messages_deliver(message, 1);
	buffer_blank(link->from.buffer);
	buffer_blank(link->to.buffer);
	assert_true(shielded_memory_holds(message->local.sges[0].addr));
	assert_true(shielded_memory_holds(message->landing.sges[0].addr));
	assert_true(shielded_memory_holds(marker));
}

#define FORK_SAFE "RDMAV_FORK_SAFE=1"

static const struct test tests[] = {
	TEST(the_parent_goes_on_beside_a_child, .setting = FORK_SAFE, .variants = RC | RC_SRQ),
	TEST(the_child_opens_the_device_for_itself, .setting = FORK_SAFE),
	TEST(the_child_opens_the_device_for_itself),
	TEST(every_ring_is_shielded, .setting = FORK_SAFE, .variants = RC | RC_SRQ),
};
TOPIC(fork)
