#include "mlx/provider/queue/directory.h"

#include <sys/mman.h>

#include "mlx/provider/base/detectors.h"
#include "mlx/provider/base/explain.h"

#define FEWEST_INDICES 128U /* their tables fit a page */
#define MOST_INDICES (1U << 23)

/* A mapping: on the heap, it would keep all the queues below it from going back to the system. */
struct directory_tables {
	struct directory_tables *older;
	size_t size;
	void *entries[]; /* senders, receivers and diverted, and then a byte each for `taken` */
};

void directory_init(struct directory *directory)
{
	*directory = (struct directory){ 0 };
	pthread_mutex_init(&directory->mutex, NULL);
}

void directory_destroy(struct directory *directory)
{
	for (struct directory_tables *tables = directory->newest, *older; tables; tables = older) {
		older = tables->older;
		detector_forget(tables, tables->size);
		munmap(tables, tables->size);
	}
}

/* Writes no null, so that the pages of a table that is not in use stay untouched. */
static void *copy_table(void **to, const void *from, size_t count)
{
	void *const *entries = from;

	for (size_t i = 0; i < count; i++)
		if (entries[i])
			to[i] = entries[i];
	return to;
}

static int grow(struct directory *directory)
{
	size_t old = directory->indices, indices = larger(2 * old, FEWEST_INDICES);
	size_t size = sizeof(struct directory_tables) + indices * (3 * sizeof(void *) + 1);
	struct directory_tables *tables;

	if (indices > MOST_INDICES) {
		explain(LOG_ERRORS,
			"this context has its %zu queues; open the device again for more", old);
		return ENOMEM;
	}
	tables = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (tables == MAP_FAILED)
		return explain_mapping(errno, "the table of queues", size);
	*tables = (struct directory_tables){ directory->newest, size };
	directory->newest = tables;
	detector_scan(tables, size);
	__atomic_store_n(&directory->senders, copy_table(tables->entries, directory->senders, old),
			 __ATOMIC_RELEASE);
	__atomic_store_n(&directory->receivers,
			 copy_table(tables->entries + indices, directory->receivers, old),
			 __ATOMIC_RELEASE);
	__atomic_store_n(&directory->diverted,
			 copy_table(tables->entries + 2 * indices, directory->diverted, old),
			 __ATOMIC_RELEASE);
	directory->taken = memset(tables->entries + 3 * indices, true, old);
	atomic_store(&directory->indices, indices);
	return 0;
}

/* Returns the number of indices if all are taken. */
static uint32_t lowest_free(const struct directory *directory)
{
	uint32_t first = directory->none_free_below, end = directory->indices;
	const uint8_t *found =
		first < end ? memchr(directory->taken + first, false, end - first) : NULL;

	return found ? (uint32_t)(found - directory->taken) : end;
}

int directory_reserve(struct directory *directory, uint32_t *index)
{
	uint32_t lowest;
	int error;

	pthread_mutex_lock(&directory->mutex);
	lowest = lowest_free(directory);
	error = lowest == directory->indices ? grow(directory) : 0;
	if (!error) {
		directory->taken[lowest] = true;
		directory->none_free_below = lowest + 1;
		*index = lowest;
	}
	pthread_mutex_unlock(&directory->mutex);
	return error;
}

static void set_entry(struct directory *directory, uint32_t index, struct sq *sq, struct rq *rq,
		      struct sq *diverted)
{
	if (directory->diverted[index] != diverted)
		__atomic_store_n(&directory->diverted[index], diverted, __ATOMIC_RELEASE);
	__atomic_store_n(&directory->senders[index], sq, __ATOMIC_RELEASE);
	__atomic_store_n(&directory->receivers[index], rq, __ATOMIC_RELEASE);
}

void directory_enter(struct directory *directory, uint32_t index, struct sq *sq, struct rq *rq)
{
	pthread_mutex_lock(&directory->mutex);
	set_entry(directory, index, sq, rq, NULL);
	pthread_mutex_unlock(&directory->mutex);
}

void directory_divert(struct directory *directory, uint32_t index)
{
	pthread_mutex_lock(&directory->mutex);
	set_entry(directory, index, NULL, directory->receivers[index], directory->senders[index]);
	pthread_mutex_unlock(&directory->mutex);
}

void directory_remove(struct directory *directory, uint32_t index)
{
	pthread_mutex_lock(&directory->mutex);
	set_entry(directory, index, NULL, NULL, NULL);
	directory->taken[index] = false;
	directory->none_free_below = smaller(directory->none_free_below, index);
	pthread_mutex_unlock(&directory->mutex);
}
