/* Checks that a range is mapped, and charges it to its process's locked-memory limit. */
#include "uverbs/pin.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/resource.h>

#define RECORD_BYTES 8

static uint64_t locked_memory_limit(const struct process *process)
{
	uint64_t injected = process->kernel->locked_memory_limit;
	struct rlimit limit;

	if (process_is_capable(process, CAP_IPC_LOCK))
		return injected;
	return prlimit(process->pid, RLIMIT_MEMLOCK, NULL, &limit) ? 0
								   : MIN(limit.rlim_cur, injected);
}

int pin_range(struct pin *pin, struct process *process, uint64_t address, uint64_t length,
	      bool writable)
{
	uint64_t page = page_bytes(), limit = locked_memory_limit(process), end, pages;

	if (__builtin_add_overflow(address, length, &end) || end > UINT64_MAX - page + 1)
		return EINVAL;
	if (!limit)
		return EPERM;
	pages = (end + page - 1) / page - address / page;
	if (!pages || pages > UINT32_MAX)
		return EINVAL;
	if (process->pinned_pages + pages > limit / page)
		return ENOMEM;
	if ((writable && !process_can_write(process, address, length)) ||
	    !process_can_read(process, address, length))
		return EFAULT;
	process->pinned_pages += pages;
	*pin = (struct pin){ .process = process_ref(process),
			     .pages = pages,
			     .writable = writable };
	return 0;
}

int pin_ring(struct pin *pin, struct process *process, uint64_t address, uint64_t length,
	     uint64_t alignment, struct buffer *ring)
{
	int error = pin_range(pin, process, address, length, false);

	*ring = (struct buffer){ .memory = &process->memory, .address = address };
	if (error)
		return error;
	if (address % alignment) {
		pin_release(pin);
		return EINVAL;
	}
	return 0;
}

/* Returns how many records the page holds after the change. */
static unsigned int count_records(const struct pin *pin, int change)
{
	GHashTable *pages = pin->process->record_pages;
	void *key = GSIZE_TO_POINTER(pin->record_page);
	unsigned int records = GPOINTER_TO_UINT(g_hash_table_lookup(pages, key)) + change;

	if (records)
		g_hash_table_insert(pages, key, GUINT_TO_POINTER(records));
	else
		g_hash_table_remove(pages, key);
	return records;
}

int pin_record(struct pin *pin, struct process *process, uint64_t address, struct record *record)
{
	uint64_t page = address / page_bytes() * page_bytes();

	if (address % RECORD_BYTES)
		return EINVAL;
	if (g_hash_table_contains(process->record_pages, GSIZE_TO_POINTER(page))) {
		*pin = (struct pin){ .process = process_ref(process), .pages = 1 };
	} else {
		int error = pin_range(pin, process, page, page_bytes(), false);

		if (error)
			return error;
	}
	pin->record_page = page;
	count_records(pin, 1);
	*record = (struct record){ &process->memory, address };
	return 0;
}

void pin_release(struct pin *pin)
{
	if (!pin->process)
		return;
	if (!pin->record_page || !count_records(pin, -1))
		pin->process->pinned_pages -= pin->pages;
	process_unref(pin->process);
	*pin = (struct pin){ 0 };
}
