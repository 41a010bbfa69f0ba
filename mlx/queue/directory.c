#include "mlx/queue/directory.h"

#include <sys/mman.h>

#include "mlx/base/explain.h"

#define FEWEST_INDICES (1U << 16)
#define MOST_INDICES (1U << 22)

static size_t tables_size(size_t indices)
{
	return indices * (2 * sizeof(struct sq *) + sizeof(struct rq *) + sizeof(uint8_t));
}

int directory_init(struct directory *directory, uint32_t most_qps)
{
	/* Work queues and XRC SRQs take indices too. */
	size_t indices =
		smaller(larger(ceil_power_of_two(2ULL * most_qps), FEWEST_INDICES), MOST_INDICES);
	void **tables = mmap(NULL, tables_size(indices), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (tables == MAP_FAILED)
		return explain_mapping(errno, "the table of queues", tables_size(indices));
	madvise(tables, tables_size(indices), MADV_NOHUGEPAGE);
	*directory = (struct directory){
		.view = { (void *)tables, (void *)(tables + indices), (uint32_t)indices - 1 },
		.taken = (void *)(tables + 3 * indices),
	};
	pthread_mutex_init(&directory->mutex, NULL);
	return 0;
}

void directory_destroy(struct directory *directory)
{
	if (directory->view.senders)
		munmap((void *)directory->view.senders,
		       tables_size((size_t)directory->view.index_mask + 1));
}

int directory_reserve(struct directory *directory, uint32_t *index)
{
	uint32_t indices = directory->view.index_mask + 1;
	uint8_t *lowest;

	pthread_mutex_lock(&directory->mutex);
	lowest = memchr(directory->taken + directory->none_free_below, false,
			indices - directory->none_free_below);
	if (lowest) {
		*lowest = true;
		*index = (uint32_t)(lowest - directory->taken);
		directory->none_free_below = *index + 1;
	}
	pthread_mutex_unlock(&directory->mutex);
	if (lowest)
		return 0;
	explain(LOG_ERRORS, "this context has its %u queues; open the device again for more",
		indices);
	return ENOMEM;
}

void directory_enter(struct directory *directory, uint32_t index, struct sq *sq, struct rq *rq)
{
	__atomic_store_n(&directory->view.senders[index], sq, __ATOMIC_RELEASE);
	__atomic_store_n(&directory->view.receivers[index], rq, __ATOMIC_RELEASE);
}

/* This table follows the other two. */
static struct sq **diverted_senders(const struct directory_view *view)
{
	return (void *)(view->receivers + view->index_mask + 1);
}

void directory_divert(struct directory *directory, uint32_t index)
{
	diverted_senders(&directory->view)[index] = directory->view.senders[index];
	directory->view.senders[index] = NULL;
}

struct sq *directory_diverted(const struct directory_view *view, uint32_t index)
{
	return diverted_senders(view)[index & view->index_mask];
}

void directory_remove(struct directory *directory, uint32_t index)
{
	if (!directory->view.senders[index] && directory_diverted(&directory->view, index))
		diverted_senders(&directory->view)[index] = NULL;
	directory_enter(directory, index, NULL, NULL);
	pthread_mutex_lock(&directory->mutex);
	directory->taken[index] = false;
	directory->none_free_below = smaller(directory->none_free_below, index);
	pthread_mutex_unlock(&directory->mutex);
}
