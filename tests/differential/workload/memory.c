/* The verbs that register memory, of every kind. */
#include "random.h"
#include "scenarios.h"
#include "support/connect.h"
#include "transcript.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	MOST_ADVISED = 4,
	DM_WORD = 4, /* device memory is copied in whole words */
	LARGEST_DM = 1024,
	LARGEST_LOG_ALIGNMENT = 8,
};

/* Some of these lack the local write that remote writes require, and are refused. */
static unsigned int random_access(void)
{
	return random_subset(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | IBV_ACCESS_MW_BIND |
			     IBV_ACCESS_RELAXED_ORDERING) |
	       random_subset(IBV_ACCESS_LOCAL_WRITE);
}

static void note_and_deregister(struct ibv_mr *mr)
{
	if (!mr)
		return;
	note("region lkey=%#x rkey=%#x length=%zu", mr->lkey, mr->rkey, mr->length);
	MUST(ibv_dereg_mr(mr));
}

static struct ibv_sge random_range(const struct host *host)
{
	uint32_t length = 1 + random_size(AREA_SIZE - 1);

	return (struct ibv_sge){ random_place(host->memory->target, length), length, 0 };
}

static struct ibv_mr *register_range(const struct host *host, unsigned int access)
{
	struct ibv_sge range = random_range(host);
	uint64_t iova = range.addr + (one_in(3) ? (uint64_t)random_u32() * AREA_SIZE : 0);

	return NOTE_OBJECT(ibv_reg_mr_iova2(host->adapter.pd, (void *)(uintptr_t)range.addr,
					    range.length, iova, access));
}

void exercise_regions(struct host hosts[HOSTS])
{
	for (int round = 0; round < ROUNDS; round++)
		note_and_deregister(register_range(&hosts[round % HOSTS], random_access()));
}

static void reregister(const struct host *host)
{
	struct ibv_pd *other_pd = MUST_GET(ibv_alloc_pd(host->adapter.context));
	struct ibv_mr *mr = MUST_GET(register_range(host, 0));
	struct ibv_sge range = random_range(host);
	int changes = random_between(1, IBV_REREG_MR_FLAGS_SUPPORTED);
	int access = changes & IBV_REREG_MR_CHANGE_ACCESS ? IBV_ACCESS_LOCAL_WRITE : 0;

	NOTE_STATUS(ibv_rereg_mr(mr, changes, other_pd, (void *)(uintptr_t)range.addr, range.length,
				 access));
	note_and_deregister(mr);
	MUST(ibv_dealloc_pd(other_pd));
}

static void page_on_demand(const struct host *host)
{
	unsigned int access = IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE;
	bool is_implicit = one_in(2);
	struct ibv_mr *mr =
		MUST_GET(ibv_reg_mr(host->adapter.pd, is_implicit ? NULL : host->memory,
				    is_implicit ? SIZE_MAX : sizeof(*host->memory), access));
	struct ibv_sge ranges[MOST_ADVISED];

	for (int i = 0; i < MOST_ADVISED; i++) {
		ranges[i] = random_range(host);
		ranges[i].lkey = mr->lkey;
	}
	NOTE_STATUS(ibv_advise_mr(mr->pd, random_between(0, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT),
				  random_subset(IBV_ADVISE_MR_FLAG_FLUSH), ranges,
				  random_between(1, MOST_ADVISED)));
	note_and_deregister(mr);
}

static void use_device_memory(const struct host *host)
{
	struct ibv_alloc_dm_attr attr = {
		.length = DM_WORD * random_between(1, LARGEST_DM / DM_WORD),
		.log_align_req = random_between(0, LARGEST_LOG_ALIGNMENT),
	};
	struct ibv_dm *dm = NOTE_OBJECT(ibv_alloc_dm(host->adapter.context, &attr));
	uint32_t offset = DM_WORD * random_below(attr.length / DM_WORD);
	uint32_t length = attr.length - offset;

	if (!dm)
		return;
	MUST(ibv_memcpy_to_dm(dm, offset, host->memory->source, length));
	MUST(ibv_memcpy_from_dm(host->memory->target, dm, offset, length));
	NOTE_STATUS(ibv_memcpy_to_dm(dm, offset, host->memory->source, length + DM_WORD));
	note_target(host);
	note_and_deregister(NOTE_OBJECT(ibv_reg_dm_mr(host->adapter.pd, dm, offset, length,
						      random_access() | IBV_ACCESS_ZERO_BASED)));
	MUST(ibv_free_dm(dm));
}

/* No exporter of dma-bufs is at hand, so the kernel refuses; the command is what matters. */
static void register_dmabuf(const struct host *host)
{
	int fd = memfd_create("not a dma-buf", 0);

	note_and_deregister(NOTE_OBJECT(ibv_reg_dmabuf_mr(
		host->adapter.pd, random_u32(), random_u32(), random_u64(), fd, random_access())));
	MUST(close(fd));
}

static void allocate_window(const struct host *host)
{
	enum ibv_mw_type type = random_between(IBV_MW_TYPE_1, IBV_MW_TYPE_2);
	struct ibv_mw *window = MUST_GET(ibv_alloc_mw(host->adapter.pd, type));

	NOTE_NUMBER(window->rkey);
	MUST(ibv_dealloc_mw(window));
}

void exercise_special_regions(struct host hosts[HOSTS])
{
	for (int round = 0; round < ROUNDS; round++) {
		struct host *host = &hosts[round % HOSTS];
		struct ibv_mr *null_mr = MUST_GET(ibv_alloc_null_mr(host->adapter.pd));

		NOTE_NUMBER(null_mr->lkey);
		NOTE_NUMBER(null_mr->length);
		MUST(ibv_dereg_mr(null_mr));
		reregister(host);
		page_on_demand(host);
		use_device_memory(host);
		register_dmabuf(host);
		allocate_window(host);
	}
}
