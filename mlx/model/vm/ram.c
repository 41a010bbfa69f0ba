/* Creates the guest's RAM, and reads and writes it for the engine. */
#include "vm/ram.h"

#include <err.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/exit_status.h"

static uint8_t *locate(struct memory *memory, uint64_t address, size_t length)
{
	const struct ram *ram = (const struct ram *)memory;

	return address <= RAM_BYTES && length <= RAM_BYTES - address ? ram->bytes + address : NULL;
}

static bool ram_read(struct memory *memory, uint64_t address, void *to, size_t length)
{
	const uint8_t *from = locate(memory, address, length);

	if (!from)
		return false;
	memcpy(to, from, length);
	atomic_thread_fence(memory_order_acquire);
	return true;
}

static bool ram_write(struct memory *memory, uint64_t address, const void *from, size_t length)
{
	uint8_t *to = locate(memory, address, length);

	if (to && length) {
		memcpy(to, from, length - 1);
		__atomic_store_n(&to[length - 1], ((const uint8_t *)from)[length - 1],
				 __ATOMIC_RELEASE);
	}
	return to;
}

void ram_init(struct ram *ram)
{
	ram->memory = (struct memory){ ram_read, ram_write };
	ram->fd = memfd_create("guest-ram", MFD_CLOEXEC);
	if (ram->fd < 0 || ftruncate(ram->fd, RAM_BYTES))
		err(EXIT_MODEL_FAILURE, "cannot create the guest's RAM");
	ram->bytes = mmap(NULL, RAM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ram->fd, 0);
	if (ram->bytes == MAP_FAILED)
		err(EXIT_MODEL_FAILURE, "cannot map the guest's RAM");
}

void ram_release(struct ram *ram)
{
	munmap(ram->bytes, RAM_BYTES);
	close(ram->fd);
}
